"""Graded similarity among some texts, by any method."""

from abc import ABC, abstractmethod

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints
from termkin.encoders.cross import CrossEncoder
from termkin.engine.methods import Method
from termkin.engine.second_stage import SHORTLIST
from termkin.ontology import Ontology, Scope
from termkin.parallel import in_parallel, slices
from termkin.retrieval.nearest import Scores, nearest
from termkin.retrieval.search import Hits, search
from termkin.retrieval.vectors import Vectors
from termkin.storage import scratch_cache

_AT_ONCE = 512


class Space(ABC):
    """Texts are known by position. One that is not `usable`, such as a blank, is similar to nothing."""

    usable: Bools

    @abstractmethod
    def scores(self, rows: Ints) -> Scores:
        """What scores these texts against others."""

    def matrix(self, a: Ints, b: Ints) -> Floats:
        matrix = np.empty((len(a), len(b)), np.float32)
        for rows in slices(len(a), _AT_ONCE):
            matrix[rows] = self.scores(a[rows])(b).clip(-1, 1)
        matrix[~self.usable[a]] = matrix[:, ~self.usable[b]] = np.nan
        return matrix

    def paired(self, a: Ints, b: Ints) -> Floats:
        similarities, order = np.empty(len(a)), np.argsort(a, kind="stable")
        for pairs in (order[rows] for rows in slices(len(a), _AT_ONCE)):
            (left, rows), (right, columns) = (np.unique(side[pairs], return_inverse=True) for side in (a, b))
            similarities[pairs] = self.matrix(left, right)[rows, columns]
        return similarities

    def candidates(self, a: Ints, b: Ints, k: int) -> pl.DataFrame:
        """For each of `a`, the `k` most similar of `b`."""
        a, b = a[self.usable[a]], b[self.usable[b]]
        found = self._nearest(a, b, k)[0] if len(a) and len(b) else np.empty((len(a), 0), np.int64)
        return pl.DataFrame({"a": a.repeat(found.shape[1]), "b": found.ravel()})

    def _nearest(self, a: Ints, b: Ints, k: int) -> Hits:
        def work(rows: slice) -> Hits:
            return nearest(self.scores(a[rows]), len(a[rows]), b, k)

        positions, scores = map(
            np.concatenate, zip(*in_parallel(work, slices(len(a), _AT_ONCE)), strict=True)
        )
        return positions, scores


class Cosines(Space):
    def __init__(self, vectors: Vectors, usable: Bools) -> None:
        self._vectors, self.usable = vectors, usable

    def scores(self, rows: Ints) -> Scores:
        return lambda others: self._vectors[rows].cosines(self._vectors[others])

    def _nearest(self, a: Ints, b: Ints, k: int) -> Hits:
        places, cosines = search(self._vectors[a], self._vectors[b], k)
        return b[places], cosines


class Crossed(Space):
    """A cross-encoder scores each pair, and a quicker space says which pairs are worth that."""

    def __init__(self, texts: pl.Series, first: Space, second: CrossEncoder) -> None:
        self._texts, self._first, self._second, self.usable = texts, first, second, first.usable

    def scores(self, rows: Ints) -> Scores:
        return lambda others: self.paired(rows.repeat(len(others)), np.tile(others, len(rows))).reshape(
            len(rows), -1
        )

    def paired(self, a: Ints, b: Ints) -> Floats:
        sides = np.sort(np.stack([a, b]), axis=0)
        different, places = np.unique(sides, axis=1, return_inverse=True)
        similarities = self._second.similarities(*map(self._texts.gather, different))[places.ravel()]
        return np.where(self.usable[a] & self.usable[b], similarities, np.nan)

    def candidates(self, a: Ints, b: Ints, k: int) -> pl.DataFrame:
        return self._first.candidates(a, b, max(k, SHORTLIST))


class Letters(Space):
    """For the methods that have no vectors. The texts are the names of a throwaway ontology."""

    def __init__(self, texts: pl.Series, method: Method) -> None:
        names = texts.to_frame("text").with_row_index("id").cast(pl.String)
        with scratch_cache():
            self._similarity = method.lettered(
                Ontology.from_frames(names.with_columns(scope=pl.lit(Scope.LABEL.value)))
            )
        self._texts, self._strings = texts, self._similarity.names.string_of
        self.usable = self._strings >= 0

    def scores(self, rows: Ints) -> Scores:
        of_strings = self._similarity.scores(self._texts.gather(rows))
        return lambda others: of_strings(self._strings[others])
