"""Tables and charts. Each is drawn by the macro of its name in blocks.html."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Table:
    """The columns in `numeric` are aligned to the right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int]


@dataclass(frozen=True)
class Bar:
    """`share` and `interval` run from 0 to 1. `depth` indents the label."""

    label: str
    share: float
    caption: str
    colour: int = 0
    interval: tuple[float, float] | None = None
    depth: int = 0


@dataclass(frozen=True)
class Bars:
    """Horizontal bars, in groups under optional titles."""

    groups: Sequence[tuple[str, Sequence[Bar]]]


@dataclass(frozen=True)
class Axis:
    """Runs from the first tick to the last. `spec` is the format of the ticks."""

    title: str
    ticks: Sequence[float]
    spec: str

    @classmethod
    def of_shares(cls, title: str) -> Self:
        return cls(title, [tick / 5 for tick in range(6)], ".0%")

    @classmethod
    def of_counts(cls, title: str, highest: int) -> Self:
        """At most five round steps, from zero to `highest` or just past it."""
        unit = 10 ** max(0, len(str(highest)) - 2)
        step = next(unit * size for size in (1, 2, 5, 10, 20) if 5 * unit * size >= highest)
        return cls(title, range(0, step * max(1, math.ceil(highest / step)) + 1, step), ",")

    def place(self, value: float, start: float, end: float) -> float:
        """Where `value` lies if the axis is drawn from `start` to `end`."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + share * (end - start), 1)

    def label(self, value: float) -> str:
        return format(value, self.spec)


@dataclass(frozen=True)
class Series:
    name: str
    colour: int
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Lines:
    x: Axis
    y: Axis
    series: Sequence[Series]
    diagonal: bool = False


@dataclass(frozen=True)
class Histogram:
    """Stacked columns. Every series has a point for each bin: its lower edge and its count."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    bin_width: float
