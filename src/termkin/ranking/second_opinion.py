"""The transformer's view of a doubtful text and its leading candidates."""

from functools import cached_property

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Floats
from termkin.encoders.models import Model
from termkin.encoders.transformer import TransformerEncoder
from termkin.ranking.candidates import Candidates
from termkin.ranking.features import gap
from termkin.ranking.queries import Queries
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import distinct

COLUMNS = ["asked", "second_name", "second_label", "second_name_gap", "second_label_gap", "second_change"]
_SURE = 0.85
_RIVAL = 0.55
_NEARLY_TIED = 0.8
_SHORT = 8
_MOST_CANDIDATES = 6
_LEAST_SHARE = 0.02
_REMEMBERED = 200_000


def doubtful(shares: Floats) -> Bools:
    """Which candidates are worth asking about, given the first pass's probabilities."""
    places = np.argsort(np.argsort(-shares, axis=1, kind="stable"), axis=1)
    contenders = (places < _MOST_CANDIDATES) & (shares >= _LEAST_SHARE)
    asked: Bools = contenders & (shares.max(axis=1, keepdims=True) < _SURE)
    return asked


def decisive(shares: Floats, queries: Queries) -> Bools:
    """Of the `doubtful`, those that may change a text's term.

    A long text costs more and gains less, so it is asked about only if it is nearly a tie.
    """
    first, second, third = np.sort(shares, axis=1)[:, :-4:-1].T[..., None]
    is_long = queries.text_words[:, [_SHORT]] >= 0
    is_close = second >= np.where(is_long, _NEARLY_TIED, _RIVAL) * first
    asked: Bools = doubtful(shares) & is_close & (shares >= np.maximum(third, _RIVAL * second))
    return asked


class SecondOpinion:
    def __init__(self, model: Model, threads: int = 0) -> None:
        self._model, self._threads = model, threads
        self._remembered: dict[str, Floats] = {}

    @cached_property
    def _encoder(self) -> TransformerEncoder:
        return TransformerEncoder(self._model, self._threads)

    def columns(self, queries: Queries, candidates: Candidates, index: StaticIndex, asked: Bools) -> Columns:
        """`COLUMNS`, which are 0 where the transformer was not asked."""
        rows = np.nonzero(asked)[0]
        names, labels = index.names.string_of[candidates.name[asked]], index.labels[candidates.terms[asked]]
        strings, places = distinct(
            pl.concat([queries.normalised.gather(rows), *map(index.names.strings.gather, (names, labels))])
        )
        vectors = self._vectors(strings.to_list())
        of_texts, *of_sides = (vectors[part] for part in places.to_numpy().reshape(3, -1))
        scores = np.zeros((2, *asked.shape), np.float32)
        scores[:, asked] = [of_texts.paired_cosines(side) for side in of_sides]
        values = [asked, *scores, *(gap(side, asked) for side in scores), scores[0] - candidates.name_cosine]
        return {name: column * asked for name, column in zip(COLUMNS, values, strict=True)}

    def _vectors(self, strings: list[str]) -> Vectors:
        remembered = self._remembered if len(self._remembered) < _REMEMBERED else {}
        if new := [string for string in strings if string not in remembered]:
            remembered.update(zip(new, self._encoder.run(new).astype(np.float16), strict=True))
        self._remembered = remembered
        return Vectors.of(np.array([remembered[string] for string in strings], np.float32))
