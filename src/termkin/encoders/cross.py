"""The cross-encoder, which reads two texts together and tells how many steps apart their terms are."""

import numpy as np
import polars as pl

from termkin.arrays import Floats
from termkin.encoders.models import Model
from termkin.encoders.transformer import TransformerEncoder
from termkin.text.normalise import normalise


class CrossEncoder:
    def __init__(self, model: Model) -> None:
        self._network = TransformerEncoder(model)

    def steps(self, left: pl.Series, right: pl.Series) -> Floats:
        """For each pair, the same whichever text comes first, and 0 if only their spelling differs."""
        pairs = [(min(pair), max(pair)) for pair in zip(left, right, strict=True)]
        predicted = self._network.run(pairs)[:, 0].clip(0)
        return np.where((normalise(left) == normalise(right)).to_numpy(), 0, predicted)

    def similarities(self, left: pl.Series, right: pl.Series) -> Floats:
        """1 for the same term, 1/2 for a parent, 1/3 for a sibling."""
        return 1 / (1 + self.steps(left, right))
