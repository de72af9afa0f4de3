"""From the names near each view of a text to the terms that are worth a look."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Bools, Floats, Ints, Ragged, among
from termkin.ranking.keys import firsts
from termkin.ranking.queries import WHOLE, Queries
from termkin.retrieval.index import StaticIndex

CANDIDATES = 40
_RETRIEVED = 32
_PLACES_A_PARTIAL_HIT = 3


@dataclass(frozen=True)
class Reach:
    """How many `strings` to find for each view, and how many of the first an approximate search must get.

    A view whose relevance is past `nearly_whole` has nearly the whole's neighbours, and is not searched.
    """

    strings: int = 100
    surely: int = 12
    nearly_whole: float = 0.88


@dataclass(frozen=True, eq=False)
class _Hits:
    texts: Ints
    terms: Ints
    cosines: Floats

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(self.texts[rows], self.terms[rows], self.cosines[rows])


def retrieve(queries: Queries, index: StaticIndex, allowed: Bools, hints: Ragged, reach: Reach) -> Ints:
    """Each text's terms, padded with -1: those with close names or in `hints`, then their ancestors."""
    near = _interleaved(queries, index, allowed, hints, reach)
    texts, terms = _shared_ancestors(near, index, allowed)
    both = Ragged.from_pairs(np.append(near.texts, texts), np.append(near.terms, terms), len(queries))
    return both.padded(CANDIDATES)


def _interleaved(queries: Queries, index: StaticIndex, allowed: Bools, hints: Ragged, reach: Reach) -> _Hits:
    """The best terms of each view, in an order in which the whole text supplies most."""
    names, views = index.names, queries.views
    cells = np.nonzero(views.row >= 0)
    is_whole, relevance, found = views.kind[cells] == WHOLE, views.relevance[cells], views.found[cells]
    searched = np.where(relevance < reach.nearly_whole, views.row[cells], views.row[cells[0], 0])
    searched, own = np.unique(searched, return_inverse=True)
    strings, cosines = index.search(allowed).nearest(views.vectors[searched], reach.strings, reach.surely)
    strings, cosines = strings[own], cosines[own]
    # Names with the same words in another order tie, so the identical one is put first.
    strings = np.column_stack([np.where(found >= 0, found, strings[:, 0]), strings])
    cosines = np.column_stack([cosines[:, 0], cosines]) * relevance[:, None]
    rows = names.by_string.take(strings.ravel())
    hit, terms = rows.rows, names.term_of[rows.values]
    kept = firsts(hit // strings.shape[1] << 32 | terms) & allowed[terms]
    hit, terms = hit[kept], terms[kept]
    view = hit // strings.shape[1]
    places = (1 + _places(view)) * np.where(is_whole, 1, _PLACES_A_PARTIAL_HIT)[view]
    hits = _Hits(
        np.append(cells[0][view], hints.rows),
        np.append(terms, hints.values),
        np.append(cosines.ravel()[hit], np.zeros(len(hints.values), np.float32)),
    )
    hits = hits[np.argsort(hits.texts << 32 | np.append(places, 2 * hints.places), kind="stable")]
    hits = hits[firsts(hits.texts << 32 | hits.terms)]
    return hits[_places(hits.texts) < _RETRIEVED]


def _shared_ancestors(near: _Hits, index: StaticIndex, allowed: Bools) -> tuple[Ints, Ints]:
    """Specific ancestors that many strong candidates share: the right general term often has other words."""
    hierarchy = index.names.ontology.hierarchy
    lists = hierarchy.ancestors.take(near.terms)
    # The weights are whole numbers, which add up to the same in any order, and are sorted with their keys.
    weights = near.texts << 48 | np.exp(10 * near.cosines).astype(np.int64)
    packed = np.sort(weights.repeat(lists.lengths) | lists.values.astype(np.int64) << 16)
    starts = np.flatnonzero(np.diff(packed >> 16, prepend=-1))
    keys, weights = packed[starts] >> 16, np.add.reduceat(packed & 0xFFFF, starts)
    texts, terms = keys >> 32, keys & 0xFFFFFFFF
    kept = np.flatnonzero(allowed[terms] & ~among(keys, np.sort(near.texts << 32 | near.terms)))
    promise = weights[kept] / np.sqrt(hierarchy.descendant_counts[terms[kept]])
    kept = kept[np.lexsort((-promise, texts[kept].astype(np.int16)))]
    return texts[kept], terms[kept]


def _places(sorted_groups: Ints) -> Ints:
    return Ragged.from_lengths(np.bincount(sorted_groups), sorted_groups).places
