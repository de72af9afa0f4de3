"""Cells of similar vectors, so that a search can pass over most of an index."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from termkin.arrays import Floats, Ints, quantise
from termkin.parallel import in_parallel, slices
from termkin.retrieval.vectors import Vectors

_SAMPLES_A_CELL = 20
_ROUNDS = 4
_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Cells:
    """A vector belongs where `cosines(centres) - offsets` is highest. `overlaps` compares the cells.

    The centres are in eight bits, so that a vector's cells do not depend on its batch.
    """

    centres: Vectors
    offsets: Floats
    overlaps: Floats

    @classmethod
    def fit(cls, vectors: Vectors, count: int) -> Self:
        """Spherical k-means on a sample, with the commonest directions toned down.

        Otherwise a word that many names share, such as "measurement", would decide their cells.
        """
        sample = vectors.sample(count * _SAMPLES_A_CELL).units()
        mean = sample.mean(axis=0)
        sample -= mean
        with threadpool_limits(1):
            variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
            toning = axes * (variances.clip(0) + variances.mean() / 100 + 1e-9) ** -0.25
            points = Vectors.of(sample @ toning)
        centres = _k_means(points, count)
        codes, scales = quantise(np.einsum("cj,ij->ci", centres.units(), toning))
        offsets = np.einsum("ci,i->c", codes, mean) * scales
        return cls(Vectors(codes, scales), offsets, centres.cosines(centres))

    def of(self, vectors: Vectors) -> Ints:
        """Two cells for each: the best, and the best for what that one leaves unexplained.

        The second catches the queries that resemble a name in the way that its first cell does not.
        """
        centres = self.centres.widened()

        def pair(rows: slice) -> Ints:
            fits = vectors[rows].cosines(centres)
            fits -= self.offsets
            first = np.arange(len(fits)), fits.argmax(axis=1)
            explained = self.overlaps[first[1]]
            explained *= fits[first][:, None]
            fits -= explained
            fits[first] = -np.inf
            return np.stack([first[1], fits.argmax(axis=1)], axis=1).astype(np.int16)

        return np.concatenate(list(in_parallel(pair, slices(len(vectors), _AT_ONCE))))


def _k_means(points: Vectors, count: int) -> Vectors:
    centres, units = points[:count], points.units()
    for _ in range(_ROUNDS):
        owners = _closest(points, centres.widened())
        order = np.argsort(owners, kind="stable")
        used, starts = np.unique(owners[order], return_index=True)
        sums = centres.units()
        sums[used] = [part.sum(axis=0) for part in np.split(units[order], starts[1:])]
        centres = Vectors.of(sums)
    return centres


def _closest(points: Vectors, centres: Vectors) -> Ints:
    parts = in_parallel(
        lambda rows: points[rows].cosines(centres).argmax(axis=1), slices(len(points), _AT_ONCE)
    )
    return np.concatenate(list(parts))
