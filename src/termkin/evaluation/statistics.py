"""Estimates with 95% intervals, calibration, and tests between two systems."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Bools, Floats

_Z = 1.959964  # Encloses 95% of a normal distribution.
_CALIBRATION_BINS = 10
_FEW_ROWS = 3  # Too few for an asymptotic distribution.


@dataclass(frozen=True)
class Estimate:
    """A measure from 0 to 1 over `rows` rows, with its 95% interval. A proportion also has its `count`."""

    value: float
    low: float
    high: float
    rows: int
    count: int | None = None

    @classmethod
    def proportion(cls, hits: Bools) -> Self:
        """With Wilson's score interval."""
        count, rows = int(hits.sum()), len(hits)
        centre = count + _Z**2 / 2
        margin = _Z * math.sqrt(count * (rows - count) / rows + _Z**2 / 4)
        low, high = (centre - margin) / (rows + _Z**2), (centre + margin) / (rows + _Z**2)
        return cls(count / rows, low if count else 0.0, high if count < rows else 1.0, rows, count)

    @classmethod
    def f1(cls, in_both: Bools) -> Self:
        """From whether each pair that either side states is stated by both. F1 rises with that share."""
        both = cls.proportion(in_both)
        value, low, high = (2 * share / (1 + share) for share in (both.value, both.low, both.high))
        return cls(value, low, high, both.rows)

    @classmethod
    def mean(cls, values: Floats) -> Self:
        """With the normal approximation's interval."""
        mean, rows = float(values.mean()), len(values)
        margin = _Z * float(values.std(ddof=1)) / math.sqrt(rows) if rows > 1 else 1.0
        return cls(mean, max(0.0, mean - margin), min(1.0, mean + margin), rows)


@dataclass(frozen=True)
class Calibration:
    """`bins` pairs the mean confidence in each tenth of its range with how often those rows are right."""

    bins: tuple[tuple[float, Estimate], ...]

    @classmethod
    def of(cls, confidences: Floats, hits: Bools) -> Self:
        places = np.clip(confidences * _CALIBRATION_BINS, 0, _CALIBRATION_BINS - 1).astype(int)
        members = (places == place for place in np.unique(places))
        return cls(tuple((float(confidences[own].mean()), Estimate.proportion(hits[own])) for own in members))

    @property
    def rows(self) -> int:
        return sum(right.rows for _, right in self.bins)

    @property
    def error(self) -> float:
        """The expected calibration error: the gap between confidence and accuracy, averaged over rows."""
        return sum(abs(confidence - right.value) * right.rows for confidence, right in self.bins) / self.rows


def z_test(first: Bools, second: Bools) -> tuple[float, float]:
    """The pooled two-proportion z statistic of two samples of one size, and its two-sided p-value."""
    pooled = (first.mean() + second.mean()) / 2
    spread = math.sqrt(2 * pooled * (1 - pooled) / len(first))
    z = float(first.mean() - second.mean()) / spread if spread else 0.0
    return z, math.erfc(abs(z) / math.sqrt(2))


def mcnemar_test(first: Bools, second: Bools) -> tuple[float, float]:
    """How many more rows the first gets right, and the exact two-sided p-value for paired rows."""
    from scipy.special import bdtr

    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    return wins - losses, min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def kolmogorov_smirnov_test(first: Floats, second: Floats) -> tuple[float, float]:
    """The largest gap between two distribution functions, and its two-sided p-value."""
    from scipy.stats import ks_2samp

    result = ks_2samp(first, second, method="exact" if len(first) < _FEW_ROWS else "asymp")
    return float(result.statistic), float(result.pvalue)
