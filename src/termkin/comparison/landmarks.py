"""Known traits as points among the vectors. Two texts that lie by the same ones are likely one trait."""

from dataclasses import dataclass

import numpy as np

from termkin.arrays import Bools, Columns, Floats, Ints
from termkin.ranking.network import projected, softmax
from termkin.retrieval.search import search
from termkin.retrieval.vectors import Vectors

_NEAREST = 8
_SHARPNESS = 18
_FAR, _NEAR = 0.4, 0.7


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`codes` and `scales` are `Vectors` along the fewer `axes`. `priors` favours the commoner traits.

    Landmarks for one trait share a number in `concepts`.
    `topics` are 8-bit vectors that are alike for traits in one branch of the hierarchy.
    """

    axes: Floats
    codes: Ints
    scales: Floats
    priors: Floats
    concepts: Ints
    is_illness: Bools
    topics: Ints

    def columns(self, vectors: Vectors, a: Ints, b: Ints) -> Columns:
        """Features of the pairs `a[i]`, `b[i]`: how far their landmarks overlap, and how near they lie."""
        used, places = np.unique(np.concatenate([a, b]), return_inverse=True)
        nearest, shares, closest = self._around(vectors[used])
        one, other = sides = places.reshape(2, -1)
        concepts = self.concepts[nearest]
        twins = concepts[:, :, None] == concepts[:, None]
        pooled = (twins * shares[:, None]).sum(axis=2) * (twins.argmax(axis=2) == np.arange(_NEAREST))
        pairs, first, second = np.nonzero(concepts[one][:, :, None] == concepts[other][:, None])
        both = pooled[one[pairs], first] * pooled[other[pairs], second]
        # Curators pool the kinds of an illness, but not those of a measurement.
        illness = (shares * self.is_illness[nearest]).sum(axis=1)[sides]
        return {
            "most_illness": illness.max(axis=0),
            "least_illness": illness.min(axis=0),
            "same_landmark": np.sqrt(np.bincount(pairs, both, len(a))),
            "landmark_overlap": np.bincount(pairs, np.sqrt(both), len(a)),
            "landmark_nearer": closest[sides].max(axis=0),
            "landmark_farther": closest[sides].min(axis=0),
        }

    def topics_of(self, vectors: Vectors) -> Floats:
        """The mean of the nearby topics: of length 1 at most, and 0 for a text far from any known trait."""
        nearest, shares, closest = self._around(vectors)
        trust = ((closest - _FAR) / (_NEAR - _FAR)).clip(0, 1)
        means = np.einsum("ij,ijk->ik", shares, self.topics[nearest].astype(np.float32))
        topics: Floats = Vectors.of(means).units() * trust[:, None]
        return topics

    def _around(self, vectors: Vectors) -> tuple[Ints, Floats, Floats]:
        """The nearest landmarks, the probability of each, and the cosine of the first."""
        points = Vectors.of(projected(vectors.units(), self.axes))
        nearest, cosines = search(points, Vectors(self.codes, self.scales), _NEAREST)
        return nearest, softmax(_SHARPNESS * cosines + self.priors[nearest]), cosines[:, 0]
