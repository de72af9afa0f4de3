"""From one vector a token to one vector a text."""

import re
from enum import StrEnum
from typing import Self

import numpy as np

from termkin.arrays import Floats
from termkin.errors import InputError


class Pooling(StrEnum):
    """`WEIGHTED_MEAN` weighs the n-th token by n. `NEXT_TO_LAST` is the mean of the next-to-last layer."""

    MEAN = "mean"
    CLS = "cls"
    MAX = "max"
    WEIGHTED_MEAN = "weighted-mean"
    LAST_TOKEN = "last-token"
    NEXT_TO_LAST = "next-to-last"

    @classmethod
    def parse(cls, name: str) -> Self:
        for pooling in cls:
            if re.sub(r"[\W_]", "", name.lower()) == pooling.replace("-", ""):
                return pooling
        raise InputError(f"{name!r} is not a pooling; choose from {', '.join(cls)}")

    def apply(self, states: Floats) -> Floats:
        """Reduce an unpadded (texts, tokens, width) array to (texts, width)."""
        pooled: Floats
        match self:
            case Pooling.CLS:
                pooled = states[:, 0]
            case Pooling.LAST_TOKEN:
                pooled = states[:, -1]
            case Pooling.MAX:
                pooled = states.max(axis=1)
            case Pooling.WEIGHTED_MEAN:
                pooled = np.average(states, axis=1, weights=np.arange(1, states.shape[1] + 1))
            case Pooling.MEAN | Pooling.NEXT_TO_LAST:
                pooled = states.mean(axis=1, dtype=np.float32)
        return pooled
