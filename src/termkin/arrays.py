"""Array types, and lists of lists held as two flat arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Ragged:
    """Lists of integers: list `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    values: Ints

    @classmethod
    def from_lengths(cls, lengths: Ints, values: Ints) -> Self:
        return cls(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), values)

    @classmethod
    def from_pairs(cls, rows: Ints, values: Ints, count: int) -> Self:
        """`count` lists, with each value in the list that `rows` names, in the order given."""
        return cls.from_lengths(np.bincount(rows, minlength=count), values[np.argsort(rows, kind="stable")])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def rows(self) -> Ints:
        """For each value, the list that holds it."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: Ints) -> "Ragged":
        """The given lists, in the given order."""
        starts = self.offsets[rows]
        lengths = self.offsets[1:][rows] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        return Ragged(
            offsets, self.values[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)]
        )

    def crossed(self, others: "Ragged") -> tuple[Ints, Ints, Ints]:
        """Every value of list `i` with every value of the others' list `i`: `i` and the two values."""
        repeated = others.take(self.rows)
        return self.rows[repeated.rows], self.values[repeated.rows], repeated.values

    def where(self, kept: Bools) -> "Ragged":
        """The same lists, with only the kept values."""
        return self.from_lengths(np.bincount(self.rows[kept], minlength=len(self)), self.values[kept])

    @property
    def places(self) -> Ints:
        """For each value, its place in its list."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    @property
    def cells(self) -> "Ragged":
        """The same lists, holding where in `values` their values are."""
        return Ragged(self.offsets, np.arange(len(self.values)))

    def first(self, count: int) -> "Ragged":
        return self.where(self.places < count)

    def holds(self, values: Ints) -> Bools:
        """For a matrix with a row for each list, which cells are in their row's list."""
        return np.isin(np.arange(len(values))[:, None] << 32 | values, self.rows << 32 | self.values)

    def padded(self, width: int, filler: int = -1) -> Ints:
        """The first `width` values of each list, as the rows of a matrix."""
        places = self.offsets[:-1, None] + np.arange(width)
        values = np.append(self.values.astype(np.int64), filler)
        return values[np.where(places < self.offsets[1:, None], places, -1)]


def among(keys: Ints, sorted_keys: Ints) -> Bools:
    if not len(sorted_keys):
        return np.zeros(keys.shape, bool)
    found: Bools = sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip") == keys
    return found


def marked(count: int, positions: Ints) -> Bools:
    """Which of `count` positions are among the given ones."""
    return np.bincount(positions, minlength=count) > 0


def largest(groups: Ints, values: Floats | Bools, count: int, default: float = 0) -> Floats:
    """The largest value in each of `count` groups, and at least `default`."""
    found = np.full(count, default, np.float32)
    np.maximum.at(found, groups, values.astype(np.float32, copy=False))
    return found


def places_within(groups: Ints, values: Floats) -> Ints:
    """Each value's place in its group, from 0 for the largest. Earlier wins a tie."""
    order = np.lexsort((-values, groups))
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places


def quantise(vectors: Floats, top: int = 127) -> tuple[NDArray[np.int8], Floats]:
    """Rows as 8-bit integers, and the scale that restores each."""
    scales = np.maximum(np.abs(vectors).max(axis=1), np.float32(1e-12)) / np.float32(top)
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales
