"""The most specific classes of the other ontology above a class that has no equivalent there."""

import numpy as np
import polars as pl

from termkin.arrays import Columns, Ints, places_within
from termkin.kinship.judge import Aligner, Pairs, shares
from termkin.kinship.matrices import Matrix, cells
from termkin.kinship.pairing import Pairing
from termkin.kinship.votes import Votes
from termkin.kinship.wording import EXPLAINING

JUDGE = "parent"
_EXPLAINING = [*EXPLAINING, "mate_of_parent", "over_siblings"]
_LISTED = 12


def find_parents(
    pairing: Pairing, aligner: Aligner, subjects: Ints, mates: Ints, extra: Pairs | None = None
) -> pl.DataFrame:
    """Each subject's likeliest parents and any `extra` pairs, with the columns that explain them.

    `merit` is the chance that `b` is the most specific class above `a`, and `confidence` that it is above it.
    An extra pair that is no candidate takes nothing from the others' chances.
    """
    votes = Votes(pairing, subjects, mates)
    candidates = votes.candidates()
    pairs = candidates if extra is None else Pairs.joined([candidates, extra.other_than(candidates)])
    competing = np.arange(len(pairs)) < len(candidates)

    def judged(a: Ints, b: Ints) -> Columns:
        """Only a few of the many features are kept, which bounds the memory."""
        described = Pairs.of(a, b).plus(votes.describe(a, b))
        odds = aligner.judges[JUDGE](described)
        return {name: described.column(name) for name in _EXPLAINING} | {"odds": odds}

    pairs = pairs.described(judged)
    a, b, merit = pairs.a, pairs.b, shares(pairs.a, pairs.column("odds"), competing)
    below = cells(Matrix((merit * competing, (a, b)), votes.above.shape) @ votes.above, a, b)
    found = pairs.to_frame(_EXPLAINING).with_columns(
        merit=merit, confidence=aligner.calibrations[JUDGE](merit + below)
    )
    is_listed = competing & (places_within(a, merit * competing) < _LISTED)
    return found.filter(is_listed if extra is None else is_listed | pairs.is_in(extra))
