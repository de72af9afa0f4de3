"""How likely two classes are to be equivalent: first by their names, then by their neighbours and rivals."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Floats, Ints, places_within
from termkin.kinship.judge import Aligner, Judge, Pairs, best_rival, shares
from termkin.kinship.lattice import mates
from termkin.kinship.matrices import cells
from termkin.kinship.pairing import Pairing
from termkin.kinship.wording import EXPLAINING

BY_NAMES, IN_CONTEXT = "equivalent_by_names", "equivalent_in_context"
_CONTENDERS = 5
_LEAST_ODDS = -9


def both_ways(judge: Judge, pairs: Pairs) -> Floats:
    return np.stack([judge(pairs), judge(pairs.flipped())])


def probabilities(pairs: Pairs, odds: Floats, competing: Bools | None = None) -> Floats:
    """The mean of the chance that `a` would choose `b`, and that `b` would choose `a`."""
    return (shares(pairs.a, odds[0], competing) + shares(pairs.b, odds[1], competing)) / 2


def contenders(pairs: Pairs, odds: Floats) -> Bools:
    """The pairs that are worth a second look."""
    mean = odds.mean(axis=0)
    places = np.minimum(places_within(pairs.a, mean), places_within(pairs.b, mean))
    kept: Bools = (places < _CONTENDERS) & (mean > _LEAST_ODDS)
    return kept


def likely_mates(count: int, pairs: Pairs, chances: Floats) -> Ints:
    """Each term's mate where both prefer each other and are likelier than not, and elsewhere -1."""
    is_first = (places_within(pairs.a, chances) == 0) & (places_within(pairs.b, chances) == 0)
    return mates(count, pairs[is_first & (chances > 0.5)])


def in_context(pairing: Pairing, pairs: Pairs, odds: Floats, competing: Bools | None = None) -> Pairs:
    """With what the first judgement, `odds`, says of each pair's rivals and of its classes' relatives.

    Pairs that are not `competing` are described without being anybody's rival.
    """
    pool, structure = pairing.pool, pairing.structure
    counted = odds if competing is None else np.where(competing, odds, _LEAST_ODDS)
    chances = probabilities(pairs, counted)
    matched = likely_mates(len(pool), pairs, chances)
    columns: Columns = {}
    for number, (side, own, other) in enumerate((("a", pairs.a, pairs.b), ("b", pairs.b, pairs.a))):
        rivals = best_rival(own, counted[number], _LEAST_ODDS)
        # A rival that has a better suitor of its own is no threat.
        free = best_rival(own, chances, 0)
        leads = places_within(own, counted[number]) == 0
        favourite = np.zeros(len(pool), np.int64)
        favourite[own[leads]] = other[leads]
        classes = pool.sides[number]
        columns |= {
            f"odds_{side}": odds[number].clip(-12, 12),
            f"share_{side}": shares(own, odds[number], competing),
            f"rival_{side}": rivals.clip(max=12),
            f"lead_{side}": (odds[number] - rivals).clip(-5, 5),
            f"rival_chance_{side}": free,
            f"favourite_above_{side}": cells(structure.above, other, favourite[own]),
            f"favourite_below_{side}": cells(structure.above, favourite[own], other),
            f"matched_{side}": np.full(len(pairs), (matched[classes] >= 0).mean()),
        }
    return pairs.plus(columns | _habits(pairing, pairs, matched, competing)).described(
        structure.describer(matched)
    )


def _habits(pairing: Pairing, pairs: Pairs, matched: Ints, competing: Bools | None) -> Columns:
    """How other pairs fared whose labels differ as these do. One ontology's "cancer" may be the other's
    "malignant neoplasm" as a rule, though its synonyms also say "carcinoma".
    """
    pool = pairing.pool
    labels = pool.bag_of[pool.names.padded(1)[:, 0]]
    swaps, kinds = np.unique(labels[pairs.a] - labels[pairs.b], return_inverse=True)
    counted = (swaps[kinds] != 0) & (True if competing is None else competing)
    won = matched[pairs.a] == pairs.b
    is_taken = (matched[pairs.a] >= 0) | (matched[pairs.b] >= 0)
    outcomes = {"won": won, "lost": is_taken & ~won, "left": ~is_taken}
    counts = {
        name: np.bincount(kinds, cases & counted)[kinds] - (cases & counted)
        for name, cases in outcomes.items()
    }
    rate = counts["won"] / (counts["won"] + counts["lost"] + 1)
    return {f"habit_{name}": np.log1p(count) for name, count in counts.items()} | {"habit": rate}


def find_equivalents(
    pairing: Pairing, aligner: Aligner, extra: Pairs | None = None, bonus: Pairs | None = None
) -> pl.DataFrame:
    """The contenders and any `extra` pairs, with their `confidence` and the columns that explain it.

    `either` is the confidence where a class may have several equivalents. `bonus` adds to some pairs' odds.
    """

    def judged(name: str, pairs: Pairs) -> Floats:
        return both_ways(aligner.judges[name], pairs) + (0 if bonus is None else bonus.at(pairs))

    pairs = pairing.described()
    odds = judged(BY_NAMES, pairs)
    kept = contenders(pairs, odds)
    pairs, odds = pairs[kept], odds[:, kept]
    count = len(pairs)
    if extra is not None:
        extra = pairing.described(extra.other_than(pairs))
        pairs, odds = Pairs.joined([pairs, extra]), np.hstack([odds, judged(BY_NAMES, extra)])
    competing = np.arange(len(pairs)) < count
    pairs = in_context(pairing, pairs, odds, competing)
    odds = judged(IN_CONTEXT, pairs)
    calibration = aligner.calibrations[IN_CONTEXT]
    either = np.maximum(shares(pairs.a, odds[0], competing), shares(pairs.b, odds[1], competing))
    chances = probabilities(pairs, odds, competing)
    return pairs.to_frame([*EXPLAINING, "shared_parents", "shared_children"]).with_columns(
        merit=chances, confidence=calibration(chances), either=calibration(either)
    )
