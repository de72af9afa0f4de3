"""The results of an evaluation, and the measures that make them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from termkin.evaluation.statistics import Calibration, Estimate, kolmogorov_smirnov_test, mcnemar_test, z_test
from termkin.formats.naming import releases_of
from termkin.ontology import Source
from termkin.results import Relation, Status

TOP = (1, 5, 10)
BATET_THRESHOLDS = (1.0, 0.9, 0.8, 0.7, 0.6)
UNSTATED = "unstated"

TABLE_SCHEMA = {
    **dict.fromkeys(("system", "measure", "group"), pl.String),
    **dict.fromkeys(("value", "low", "high"), pl.Float64),
    **dict.fromkeys(("count", "rows"), pl.Int64),
    "p_value": pl.Float64,
}


@dataclass(frozen=True, eq=False)
class Scores:
    """One system's measures. Those that need an ontology, or what a file lacks, are empty or None.

    `rows` has a line for each gold row: the system's first answer, and the `rank` of its first hit.
    `missing` counts the rows whose text the system left out, and `depth` the most terms that it gave a text.
    """

    name: str
    rows: pl.DataFrame = field(repr=False)
    missing: int
    depth: int
    top: dict[int, Estimate]
    mrr: Estimate
    top_by_type: dict[str, dict[int, Estimate]]
    top_1_by_status: dict[str, Estimate]
    batet_at_least: dict[float, Estimate]
    weighted_batet: Estimate | None
    calibration: Calibration | None
    relation_agreement: dict[str, Estimate]

    @classmethod
    def of(cls, name: str, rows: pl.DataFrame) -> Self:
        has_batet = "batet" in rows.columns
        types = _groups(rows, "gold_relation", list(Relation))
        statuses = _groups(rows, "status", list(Status))
        confident = rows.drop_nulls(["id", "confidence"])
        return cls(
            name=name,
            rows=rows.drop("answers"),
            missing=rows["answers"].null_count(),
            depth=rows.select(pl.col("answers").max()).item() or 0,
            top=_top(rows),
            mrr=Estimate.mean((1 / rows["rank"]).fill_null(0).to_numpy()),
            top_by_type={kind: _top(part) for kind, part in types.items()},
            top_1_by_status={status: _share(part["right"]) for status, part in statuses.items()},
            batet_at_least={at: _share(rows["batet"] >= at) for at in BATET_THRESHOLDS if has_batet},
            weighted_batet=Estimate.mean(rows["weighted_batet"].to_numpy()) if has_batet else None,
            calibration=(
                Calibration.of(confident["confidence"].to_numpy(), confident["right"].to_numpy())
                if len(confident)
                else None
            ),
            relation_agreement=_relation_agreement(rows),
        )

    def estimates(self) -> Iterator[tuple[str, str | None, Estimate]]:
        """Each estimate, after the name of its measure and of the group of rows that it is for."""
        yield from ((f"top-{k}", None, estimate) for k, estimate in self.top.items())
        yield "MRR", None, self.mrr
        for kind, top in self.top_by_type.items():
            yield from ((f"top-{k}", f"gold type {kind}", estimate) for k, estimate in top.items())
        yield from ((f"Batet >= {at}", None, estimate) for at, estimate in self.batet_at_least.items())
        if self.weighted_batet:
            yield "weighted top-10 Batet", None, self.weighted_batet
        for status, estimate in self.top_1_by_status.items():
            yield "top-1", f"status {status}", estimate
        for kind, estimate in self.relation_agreement.items():
            yield "relation agreement", f"gold type {kind}", estimate


@dataclass(frozen=True)
class Comparison:
    """A two-sided test of whether two systems differ. A signed statistic is positive if `first` is ahead."""

    first: str
    second: str
    test: str
    statistic: float
    p_value: float


def compare(first: Scores, second: Scores) -> Iterator[Comparison]:
    tests: dict[str, tuple[Callable[..., tuple[float, float]], str]] = {
        "z-test of top-1": (z_test, "right"),
        "McNemar test of top-1": (mcnemar_test, "right"),
        "KS test of Batet": (kolmogorov_smirnov_test, "batet"),
        "KS test of weighted top-10 Batet": (kolmogorov_smirnov_test, "weighted_batet"),
    }
    for name, (test, column) in tests.items():
        if column in first.rows.columns:
            samples = first.rows[column].to_numpy(), second.rows[column].to_numpy()
            yield Comparison(first.name, second.name, name, *test(*samples))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`rows` gold rows were scored. `left_out` counts the others by cause."""

    gold: str
    rows: int
    left_out: dict[str, int]
    via: tuple[Source, ...]
    follows_replacements: bool
    systems: tuple[Scores, ...]
    comparisons: tuple[Comparison, ...]

    def __getitem__(self, name: str) -> Scores:
        return {system.name: system for system in self.systems}[name]

    def to_polars(self) -> pl.DataFrame:
        """One line for each system and measure, then one for each test."""
        lines = []
        for system in self.systems:
            for measure, group, estimate in system.estimates():
                lines.append({"system": system.name, "measure": measure, "group": group, **vars(estimate)})
            if calibration := system.calibration:
                error = {"measure": "calibration error", "value": calibration.error, "rows": calibration.rows}
                lines.append({"system": system.name, **error})
        for each in self.comparisons:
            test = {"measure": each.test, "value": each.statistic, "p_value": each.p_value, "rows": self.rows}
            lines.append({"system": each.first, "group": f"against {each.second}", **test})
        releases = releases_of(self.via) or None
        return pl.DataFrame(lines, schema=TABLE_SCHEMA).with_columns(via=pl.lit(releases, pl.String))


def _share(hits: pl.Series) -> Estimate:
    return Estimate.proportion(hits.fill_null(False).to_numpy())


def _top(rows: pl.DataFrame) -> dict[int, Estimate]:
    return {k: _share(rows["rank"] <= k) for k in TOP}


def _groups(rows: pl.DataFrame, column: str, order: list[str]) -> dict[str, pl.DataFrame]:
    """The rows that have each value, or nothing if the column is empty."""
    if not rows[column].count():
        return {}
    values = rows[column].fill_null(UNSTATED)
    present = set(values.unique())
    names = [str(name) for name in order if name in present] + sorted(present.difference(order))
    return {name: rows.filter(values == name) for name in names}


def _relation_agreement(rows: pl.DataFrame) -> dict[str, Estimate]:
    """Of the rightly mapped rows whose gold is exact or broader, how many have the gold's relation."""
    kinds = [Relation.EXACT.value, Relation.BROADER.value]
    if not rows["relation"].is_in(kinds).any():
        return {}
    judged = rows.filter("right", pl.col("gold_relation").is_in(kinds), pl.col("relation").is_not_null())
    parts = {" or ".join(kinds): judged, **_groups(judged, "gold_relation", kinds)}
    return {
        kind: _share(part["relation"] == part["gold_relation"]) for kind, part in parts.items() if len(part)
    }
