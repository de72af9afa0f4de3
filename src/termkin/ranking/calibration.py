"""From a candidate's share to the probability that a curator would choose it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Bools, Floats


@dataclass(frozen=True)
class Calibration:
    """Platt scaling under a `ceiling`, because curators pass over even a certain match now and then."""

    slope: float
    shift: float
    ceiling: float

    @classmethod
    def fit(cls, shares: Floats, right: Bools) -> Self:
        from scipy.optimize import minimize

        def loss(values: Floats) -> float:
            predicted = cls(*values)(shares)
            prior = (values[0] - 1) ** 2 + values[1] ** 2  # Keeps a fit to a handful of rows sensible.
            return float(prior - np.log(np.where(right, predicted, 1 - predicted)).sum())

        best = minimize(loss, [1, 0, 0.97], bounds=[(0.2, 3), (-3, 3), (0.9, 0.999)])
        return cls(*map(float, best.x))

    def __call__(self, shares: Floats) -> Floats:
        bounded = shares.astype(np.float64).clip(1e-9, 1 - 1e-6)
        probabilities: Floats = self.ceiling / (1 + (1 / bounded - 1) ** self.slope * np.exp(-self.shift))
        return probabilities
