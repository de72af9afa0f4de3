"""How often two names differ in a given way.

A name's bag is the sum of its words' 64-bit hashes. What two names share cancels out of the difference of
their bags, which so stands for the swap of words that leads from one to the other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints, Ragged


@dataclass(frozen=True, eq=False)
class SwapCounts:
    """Indexed by swaps, it gives the number of pairs of concepts in which each was seen."""

    swaps: Ints
    counts: Floats

    @classmethod
    def between(cls, ones: Ragged, others: Ragged) -> Self:
        """Row `i` of each holds the bags of one concept of pair `i`. The same twice counts synonyms."""
        pairs, first, second = ones.crossed(others)
        seen = pl.DataFrame({"pair": pairs, "swap": first - second}).filter(first != second).unique()
        # The last entry gives every search a place to end.
        swaps, counts = np.unique(seen["swap"].to_numpy(), return_counts=True)
        end = np.array([np.iinfo(swaps.dtype).max], swaps.dtype)
        return cls(np.append(swaps, end), np.append(counts, 0).astype(np.float32))

    def __getitem__(self, swaps: Ints) -> Floats:
        places = np.searchsorted(self.swaps, swaps)
        found: Floats = self.counts[places] * (self.swaps[places] == swaps)
        return found
