"""Ancestors, and the measures built on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from termkin.arrays import Ints, Ragged


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """For each term, its parents and its sorted ancestors. A term counts among its own ancestors."""

    parents: Ragged
    ancestors: Ragged

    @classmethod
    def from_edges(cls, children: Ints, parents: Ints, count: int) -> Self:
        from scipy import sparse

        step = sparse.csr_array((np.ones(len(children), bool), (children, parents)), shape=(count, count))
        reached = frontier = sparse.eye_array(count, dtype=bool, format="csr")
        while frontier.nnz:
            frontier = (frontier @ step) > reached
            reached = reached + frontier
        reached.sort_indices()
        return cls(Ragged(step.indptr, step.indices), Ragged(reached.indptr, reached.indices))

    @cached_property
    def descendant_counts(self) -> Ints:
        """A term counts among its own descendants."""
        return np.bincount(self.ancestors.values, minlength=len(self.ancestors))
