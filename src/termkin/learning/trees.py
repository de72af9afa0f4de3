"""Gradient-boosted trees, read with NumPy alone."""

from dataclasses import dataclass

import numpy as np

from termkin.arrays import Floats, Ints
from termkin.parallel import in_parallel, slices

_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Trees:
    """Each row is a full binary tree, level by level: node `i` leads to `2i + 1` and `2i + 2`.

    A value of `features[i]` above `thresholds[i]` takes the second. `vars` of it can be stored.
    """

    features: Ints
    thresholds: Floats
    leaves: Floats

    def __call__(self, table: Floats) -> Floats:
        """For each row of `table`, the sum of the leaves that it reaches."""
        count, forks = self.features.shape
        starts = np.arange(count) * forks

        def summed(rows: slice) -> Floats:
            some = table[rows].astype(np.float32)
            nodes, firsts = np.zeros((len(some), count), np.int64), np.arange(0, some.size, some.shape[1])
            for _ in range(forks.bit_length()):
                at = starts + nodes
                values = some.take(firsts[:, None] + self.features.take(at))
                nodes = 2 * nodes + 1 + (values > self.thresholds.take(at))
            reached: Floats = self.leaves[np.arange(count), nodes - forks].sum(axis=1)
            return reached

        return np.concatenate([np.zeros(0), *in_parallel(summed, slices(len(table), _AT_ONCE))])
