"""Unit vectors in eight bits."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from termkin.arrays import Floats, Ints, quantise
from termkin.parallel import in_parallel
from termkin.retrieval.stored import mapped

_AT_ONCE = 2048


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
        batches = [slice(start, start + _AT_ONCE) for start in range(0, count, _AT_ONCE)]
        parts = list(in_parallel(lambda rows: cls.of(encode(rows)), batches))
        np.save(folder / f"{name}.npy", np.concatenate([part.codes for part in parts]))
        np.save(folder / f"{name}_scales.npy", np.concatenate([part.scales for part in parts]))

    @classmethod
    def open(cls, folder: Path, name: str) -> Self:
        return cls(mapped(folder, name), mapped(folder, f"{name}_scales"))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | slice) -> "Vectors":
        return Vectors(self.codes[rows], self.scales[rows])

    def units(self) -> Floats:
        return self.codes * self.scales[:, None]

    def cosines(self, others: "Vectors") -> Floats:
        """Every row of these against every row of `others`."""
        products = self.codes.astype(np.float32) @ others.codes.astype(np.float32).T
        products *= others.scales
        products *= self.scales[:, None]
        return products

    def paired_cosines(self, others: "Vectors") -> Floats:
        products: Floats = np.einsum("ij,ij->i", self.codes, others.codes, dtype=np.float32)
        return products * others.scales * self.scales
