"""Known traits as points among the vectors. Two texts that lie by the same ones are likely one trait."""

from dataclasses import dataclass

import numpy as np

from termkin.arrays import Columns, Floats, Ints
from termkin.ranking.network import projected, softmax
from termkin.retrieval.search import search
from termkin.retrieval.vectors import Vectors

_NEAREST = 8
_SHARPNESS = 18


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`codes` and `scales` are `Vectors` along the fewer `axes`. `priors` favours the commoner traits."""

    axes: Floats
    codes: Ints
    scales: Floats
    priors: Floats

    def columns(self, vectors: Vectors, a: Ints, b: Ints) -> Columns:
        """Features of the pairs `a[i]`, `b[i]`: how far their landmarks overlap, and how near they lie."""
        used, places = np.unique(np.concatenate([a, b]), return_inverse=True)
        points = Vectors.of(projected(vectors[used].units(), self.axes))
        nearest, cosines = search(points, Vectors(self.codes, self.scales), _NEAREST)
        shares = softmax(_SHARPNESS * cosines + self.priors[nearest])
        one, other = places.reshape(2, -1)
        pairs, first, second = np.nonzero(nearest[one][:, :, None] == nearest[other][:, None])
        both = shares[one[pairs], first] * shares[other[pairs], second]
        closest = cosines[one, 0], cosines[other, 0]
        return {
            "same_landmark": np.sqrt(np.bincount(pairs, both, len(a))),
            "landmark_overlap": np.bincount(pairs, np.sqrt(both), len(a)),
            "landmark_nearer": np.maximum(*closest),
            "landmark_farther": np.minimum(*closest),
        }
