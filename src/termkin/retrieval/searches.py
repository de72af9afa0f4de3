"""Searching the names of an ontology's allowed terms."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, marked
from termkin.retrieval.names import Names
from termkin.retrieval.nearest import Scores, nearest
from termkin.retrieval.search import Hits, Search
from termkin.retrieval.vectors import Vectors

KNOWN = "known"
"""The type of a name that comes from an earlier mapping."""

_SURELY = 40

Finder = Callable[[pl.Series, int], Hits]
"""For some texts and a count: the best strings of each, and their scores. No text affects another."""


class Searches:
    """A `Search` for each mask of allowed terms, which is kept for as long as the mask is."""

    def __init__(self, names: Names, vectors: Vectors, device: str, cluster: str | None) -> None:
        self._names, self._vectors, self._device, self._cluster = names, vectors, device, cluster
        self._searches: dict[int, tuple[object, Search]] = {}

    def __call__(self, allowed: Bools) -> Search:
        key, searches = id(allowed), self._searches
        if key not in searches:
            searches[key] = weakref.ref(allowed, lambda _: searches.pop(key, None)), self._search(allowed)
        return searches[key][1]

    def finder(self, allowed: Bools, encode: Callable[[pl.Series], Floats]) -> Finder:
        within = self(allowed)
        return lambda texts, k: within.nearest(Vectors.of(encode(texts)), k, _SURELY)

    def _search(self, allowed: Bools) -> Search:
        """Known mappings are added to the ontology's own search, so that a new one costs no rebuild."""
        names = self._names
        rows = (names.string_of >= 0) & allowed[names.term_of]
        is_own = names.ontology.names["type"].ne_missing(KNOWN).to_numpy()
        own, every = (marked(len(names.strings), names.string_of[some]) for some in (rows & is_own, rows))
        added = np.flatnonzero(every & ~own)
        within = Search(self._vectors, own, device=self._device, cluster=self._cluster)
        return within.extended(self._vectors[added], added)


class Lettered(ABC):
    """A similarity of spellings, which has no vectors and so scores every name."""

    names: Names

    @abstractmethod
    def scores(self, texts: pl.Series) -> Scores: ...

    def finder(self, allowed: Bools) -> Finder:
        strings = self.names.of_terms(allowed)
        return lambda texts, k: nearest(self.scores(texts), len(texts), strings, k)
