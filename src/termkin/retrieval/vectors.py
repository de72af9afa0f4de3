"""Unit vectors in eight bits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from termkin.arrays import Floats, Ints, Ragged, quantise
from termkin.parallel import in_parallel, slices
from termkin.retrieval.stored import array_digest, mapped

_AT_ONCE = 2048
_PAIRS_AT_ONCE = 2048
_BLOCK = 32


@dataclass(frozen=True, eq=False)
class Vectors:
    """`codes[i] * scales[i]` has length 1, or 0 for a text without content.

    Products of such small integers add up without rounding, in whatever order a library takes them, so a
    cosine is the same in any batch and on any number of threads.
    """

    codes: Ints
    scales: Floats

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        codes, _ = quantise(vectors)
        squares = np.einsum("ij,ij->i", codes, codes, dtype=np.float32)
        return cls(codes, np.where(squares > 0, np.maximum(squares, 1) ** -0.5, 0).astype(np.float32))

    @classmethod
    def save(cls, folder: Path, name: str, count: int, encode: Callable[[slice], Floats]) -> None:
        """Write `count` vectors, asking `encode` for a few at a time."""
        cls.joined(list(in_parallel(lambda rows: cls.of(encode(rows)), slices(count, _AT_ONCE)))).write(
            folder, name
        )

    @classmethod
    def joined(cls, parts: Sequence["Vectors"]) -> Self:
        codes, scales = zip(*((part.codes, part.scales) for part in parts), strict=True)
        return cls(np.concatenate(codes), np.concatenate(scales))

    def write(self, folder: Path, name: str) -> None:
        np.save(folder / f"{name}.npy", self.codes)
        np.save(folder / f"{name}_scales.npy", self.scales)

    @classmethod
    def open(cls, folder: Path, name: str) -> Self:
        return cls(mapped(folder, name), mapped(folder, f"{name}_scales"))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | slice) -> "Vectors":
        return Vectors(self.codes[rows], self.scales[rows])

    def fingerprint(self, rows: Ints) -> str:
        """Tells sets of vectors apart without reading them all: a scale is a checksum of its codes."""
        return array_digest(self.scales[rows], self.codes[rows[:: 1 + len(rows) // _AT_ONCE]])

    def sample(self, count: int) -> "Vectors":
        """At most `count` of them, shuffled, and always the same."""
        return self[np.random.default_rng(0).choice(len(self), min(count, len(self)), replace=False)]

    def widened(self) -> "Vectors":
        """The same, four times as large, and quicker to multiply again and again."""
        return Vectors(self.codes.astype(np.float32), self.scales)

    def units(self) -> Floats:
        return self.codes * self.scales[:, None]

    def cosines(self, others: "Vectors") -> Floats:
        """Every row of these against every row of `others`."""
        products = np.asarray(self.codes, np.float32) @ np.asarray(others.codes, np.float32).T
        products *= others.scales
        products *= self.scales[:, None]
        return products

    def cosines_among(self, others: "Vectors", positions: Ints) -> Floats:
        """Each row of these against the rows of `others` that its row of `positions` lists."""
        products = np.empty((*positions.shape, 1), np.float32)
        for rows in slices(len(self), 1 + _PAIRS_AT_ONCE // positions.shape[1]):
            listed = others.codes.take(positions[rows], axis=0).astype(np.float32)
            np.matmul(listed, self.codes[rows, :, None].astype(np.float32), out=products[rows])
        return products[..., 0] * others.scales[positions] * self.scales[:, None]

    def crossed(self, rows: Ints, others: "Vectors", lists: Ragged, filler: float) -> Floats:
        """Each of `rows[i]` against the rows of `others` in list `i`: a column for each value of the lists.

        The cosine is `filler` where `rows` has -1.
        """
        # Lists are cut into blocks of one size, so that one call multiplies many.
        lengths, counts = lists.lengths, -(-lists.lengths // _BLOCK)
        owners = np.arange(len(lists)).repeat(counts)
        cells = lists.places + ((np.cumsum(counts) - counts) * _BLOCK).repeat(lengths)
        blocks = np.zeros((len(owners), _BLOCK), np.int64)
        blocks.ravel()[cells] = lists.values
        products = np.zeros((rows.shape[1], *blocks.shape), np.float32)
        widths = (rows >= 0).sum(axis=1)[owners]
        for part in slices(len(owners), _PAIRS_AT_ONCE // _BLOCK):
            if width := widths[part].max():
                own = self.codes.take(rows[owners[part], :width], axis=0).astype(np.float32)
                listed = others.codes.take(blocks[part], axis=0).astype(np.float32)
                products[:width, part] = (listed @ own.swapaxes(1, 2)).transpose(2, 0, 1)
        cosines = products.reshape(len(products), -1).take(cells, axis=1)
        cosines *= others.scales[lists.values]
        cosines *= np.append(self.scales, np.float32(0))[rows].T.repeat(lengths, axis=1)
        if filler:
            cosines += (np.float32(filler) * (rows < 0)).T.repeat(lengths, axis=1)
        return cosines

    def paired_cosines(self, others: "Vectors") -> Floats:
        products: Floats = np.einsum("ij,ij->i", self.codes, others.codes, dtype=np.float32)
        return products * others.scales * self.scales


def cosines_at(vectors: Vectors, first: Ints, second: Ints, others: Vectors | None = None) -> Floats:
    """Of `vectors[first[i]]` with `others[second[i]]`, a cacheful at a time."""
    others = vectors if others is None else others
    found = np.zeros(len(first), np.float32)
    wanted = np.flatnonzero((vectors.scales[first] > 0) & (others.scales[second] > 0))
    for part in slices(len(wanted), 1024):
        rows = wanted[part]
        found[rows] = vectors[first[rows]].paired_cosines(others[second[rows]])
    return found
