"""Ancestors, and the measures built on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from termkin.arrays import Floats, Ints, Ragged
from termkin.errors import InputError

MAX_DEPTH = 250
MAX_MEAN_ANCESTORS = 2_500
MAX_ANCESTOR_PAIRS = 150_000_000
_BLOCK = 2048  # Terms or pairs handled at once, which bounds the working memory.


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """For each term, its parents and its sorted ancestors. A term counts among its own ancestors.

    The terms of a cycle are each other's ancestors.
    """

    parents: Ragged
    ancestors: Ragged

    @classmethod
    def from_edges(cls, children: Ints, parents: Ints, count: int) -> Self:
        rows, values = np.divmod(_distinct(children.astype(np.int64) * count + parents), count)
        direct = Ragged.from_pairs(rows, values.astype(np.int32), count)
        lengths, blocks, size = np.zeros(count, np.int64), [np.empty(0, np.int32)], 0
        for start in range(0, count, _BLOCK):
            terms = np.arange(start, min(start + _BLOCK, count))
            rows, values = np.divmod(_reach(direct, terms), count)
            lengths[terms] = np.bincount(rows - start)
            blocks.append(values.astype(np.int32))
            if (size := size + len(values)) > MAX_ANCESTOR_PAIRS:
                raise InputError(f"the terms have more than {MAX_ANCESTOR_PAIRS:,} ancestors in all")
        return cls(direct, Ragged.from_lengths(lengths, np.concatenate(blocks)))

    @cached_property
    def descendant_counts(self) -> Ints:
        """A term counts among its own descendants."""
        return np.bincount(self.ancestors.values, minlength=len(self.ancestors))

    @cached_property
    def information_content(self) -> Floats:
        """`-ln` of the share of all terms that descend from each: 0 for a sole root, highest for a leaf."""
        return np.log(len(self.ancestors) / self.descendant_counts)

    def batet(self, a: Ints, b: Ints) -> Floats:
        """For each pair `a[i]`, `b[i]`, the share of their ancestors that both have. 0 where one is -1.

        This is the ratio of Batet, Sánchez and Valls (2011) without its logarithm, as in nxontology.
        """
        a, b = np.broadcast_arrays(a, b)
        similarity = np.zeros(a.shape)
        known = np.flatnonzero((a >= 0) & (b >= 0))
        for start in range(0, len(known), _BLOCK):
            pairs = known[start : start + _BLOCK]
            sides = [self.ancestors.take(side.flat[pairs]) for side in (a, b)]
            either = _distinct(np.concatenate([side.rows << 32 | side.values for side in sides]))
            union = np.bincount(either >> 32)
            similarity.flat[pairs] = (sides[0].lengths + sides[1].lengths - union) / union
        return similarity


def _reach(parents: Ragged, terms: Ints) -> Ints:
    """The sorted keys `term * count + ancestor` of the given terms, by a breadth-first climb."""
    count = len(parents)
    reached = frontier = terms * count + terms
    for _ in range(MAX_DEPTH + 1):
        origins, tips = np.divmod(frontier, count)
        steps = (parents.offsets[tips + 1] - parents.offsets[tips]).sum()
        if len(reached) + steps > MAX_MEAN_ANCESTORS * _BLOCK:
            raise InputError("the hierarchy is too tangled: its terms have thousands of ancestors each")
        step = parents.take(tips)
        found = _distinct(origins[step.rows] * count + step.values)
        places = np.searchsorted(reached, found)
        new = reached.take(places, mode="clip") != found
        if not new.any():
            return reached
        frontier = found[new]
        reached = np.insert(reached, places[new], frontier)
    raise InputError(f"the hierarchy is more than {MAX_DEPTH} levels deep")


def _distinct(keys: Ints) -> Ints:
    """`np.unique`, which hashes and is several times slower on keys that are nearly sorted."""
    keys = np.sort(keys)
    return keys.compress(np.diff(keys, prepend=-1) != 0)
