"""An evaluation as plain text, as a table, and as a page with plots."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import polars as pl

from termkin.evaluation.scores import BATET_THRESHOLDS, TOP, Evaluation, Scores
from termkin.evaluation.statistics import Estimate
from termkin.formats.files import counted
from termkin.formats.html import Axis, Bar, Bars, Figure, Lines, Page, Section, Series, Table


def to_text(evaluation: Evaluation) -> str:
    """Every measure, in aligned columns under each system's name."""
    blocks = {}
    for system in evaluation.systems:
        blocks[system.name] = lines = [
            (f"{measure}, {group}" if group else measure, _value(each), _interval(each), _rows(each))
            for measure, group, each in system.estimates()
        ]
        if calibration := system.calibration:
            lines.append(
                ("calibration error", f"{calibration.error:.3f}", "", counted(calibration.rows, "row"))
            )
    for each in evaluation.comparisons:
        test = (each.test, f"{each.statistic:.4g}", f"p = {each.p_value:.2g}", "")
        blocks.setdefault(f"{each.first} against {each.second}", []).append(test)
    width = max(len(line[0]) for lines in blocks.values() for line in lines)
    text = [f"{name}: {value}" for name, value in _facts(evaluation)]
    for title, lines in blocks.items():
        text += ["", title]
        text += [f"  {name:{width}} {value:>8}  {spread:19} {rows}" for name, value, spread, rows in lines]
    return "\n".join(map(str.rstrip, text))


def write_report(evaluation: Evaluation, path: Path) -> None:
    figures = [
        Figure(system.name, _value(system.top[1]), f"top-1 {_interval(system.top[1])}")
        for system in evaluation.systems
    ]
    Page("Evaluation report", _facts(evaluation), figures, list(_sections(evaluation))).write(path)


def _facts(evaluation: Evaluation) -> list[tuple[str, str]]:
    return [
        ("Gold", f"{evaluation.gold}, {counted(evaluation.rows, 'row')} scored"),
        *(
            ("Left out", f"{counted(count, 'row')} with {cause}")
            for cause, count in evaluation.left_out.items()
        ),
        *(("Ontology", f"{source.name}, release {source.release}") for source in evaluation.via),
        ("Ids", "followed to live terms" if evaluation.follows_replacements else "compared as written"),
        ("Intervals", "95%"),
    ]


def _sections(evaluation: Evaluation) -> Iterator[Section]:
    systems = evaluation.systems
    yield _accuracy(systems)
    if bars := _bars(systems, lambda system: {kind: top[1] for kind, top in system.top_by_type.items()}):
        yield Section("Top-1 by mapping type", "What the gold says that its term is to the text.", [bars])
    if evaluation.via:
        yield _nearness(systems)
    if bars := _bars(systems, lambda system: system.top_1_by_status):
        yield Section("Top-1 by status", "How many rows have each status, and how many are right.", [bars])
    if any(system.calibration for system in systems):
        yield _calibration(systems)
    if bars := _bars(systems, lambda system: system.relation_agreement):
        note = "Of the rightly mapped rows of each gold type, the share that is given the same relation."
        yield Section("Exact or broader", note, [bars])
    if evaluation.comparisons:
        note = (
            "Two-sided, with no correction for multiple tests. "
            "McNemar's test uses the pairing of rows; the z and Kolmogorov-Smirnov (KS) tests do not."
        )
        lines = [
            (each.first, each.second, each.test, f"{each.statistic:.4g}", f"{each.p_value:.2g}")
            for each in evaluation.comparisons
        ]
        table = Table(("System", "Against", "Test", "Statistic", "p"), lines, numeric=[3, 4])
        yield Section("Differences between systems", note, [table])


def _accuracy(systems: tuple[Scores, ...]) -> Section:
    header = ("System", *(f"Top-{k}" for k in TOP), "MRR", "Rows missing")
    lines = [
        (system.name, *map(_in_full, [*system.top.values(), system.mrr]), f"{system.missing:,}")
        for system in systems
    ]
    ranks = range(1, TOP[-1] + 1)
    series = [
        Series(each.name, colour, [(k, _share(each.rows["rank"] <= k)) for k in ranks])
        for colour, each in enumerate(systems)
    ]
    chart = Lines(Axis("Rank", ranks, "d"), Axis.of_shares("Rows with a hit by this rank"), series)
    note = (
        "A hit is any of a row's gold ids. A missing row, or the answer that none fits, is wrong at rank 1."
    )
    table = Table(header, lines, numeric=range(1, len(header)))
    return Section("Accuracy", note, [table, chart, *filter(None, [_bars(systems, _top_by_name)])])


def _top_by_name(system: Scores) -> dict[str, Estimate]:
    return {f"top-{k}": estimate for k, estimate in system.top.items()}


def _nearness(systems: tuple[Scores, ...]) -> Section:
    tenths = [step / 10 for step in range(11)]

    def reaching(title: str, column: str) -> Lines:
        series = []
        for colour, system in enumerate(systems):
            points = [(at, _share(system.rows[column] >= at)) for at in tenths]
            series.append(Series(system.name, colour, points))
        return Lines(Axis(title, tenths[::2], ".1f"), Axis.of_shares("Rows that reach it"), series)

    header = ("System", *(f"Batet ≥ {at}" for at in BATET_THRESHOLDS), "Weighted top-10")
    lines = [
        (system.name, *map(_value, system.batet_at_least.values()), _in_full(system.weighted_batet))
        for system in systems
        if system.weighted_batet
    ]
    note = (
        "Batet similarity is the share of their ancestors that an answer and the nearest gold term have in "
        "common. The weighted form averages it over ten ranks, with weights from 10 down to 1."
    )
    blocks: list[Table | Lines] = [
        Table(header, lines, numeric=range(1, len(header))),
        reaching("Batet similarity of the first answer", "batet"),
        reaching("Weighted top-10 Batet similarity", "weighted_batet"),
    ]
    return Section("Nearness in the hierarchy", note, blocks)


def _calibration(systems: tuple[Scores, ...]) -> Section:
    series, lines = [], []
    for colour, system in enumerate(systems):
        if calibration := system.calibration:
            points = [(confidence, right.value) for confidence, right in calibration.bins]
            series.append(Series(system.name, colour, points))
            lines.append((system.name, f"{calibration.error:.3f}", f"{calibration.rows:,}"))
    chart = Lines(Axis.of_shares("Confidence"), Axis.of_shares("Rows that are right"), series, diagonal=True)
    table = Table(("System", "Expected calibration error", "Rows"), lines, numeric=[1, 2])
    note = "First answers, in ten bins of confidence. Below the diagonal, a system is too sure of itself."
    return Section("Calibration", note, [chart, table])


def _bars(systems: tuple[Scores, ...], groups_of: Callable[[Scores], Mapping[str, Estimate]]) -> Bars | None:
    groups: dict[str, list[Bar]] = {}
    for colour, system in enumerate(systems):
        for title, each in groups_of(system).items():
            bar = Bar(
                system.name, each.value, f"{_value(each)}, {_rows(each)}", colour, (each.low, each.high)
            )
            groups.setdefault(title.capitalize(), []).append(bar)
    return Bars(list(groups.items())) if groups else None


def _share(hits: pl.Series) -> float:
    return int(hits.sum()) / len(hits)


def _spec(estimate: Estimate) -> str:
    return ".3f" if estimate.count is None else ".1%"


def _value(estimate: Estimate) -> str:
    return format(estimate.value, _spec(estimate))


def _interval(estimate: Estimate) -> str:
    return f"({estimate.low:{_spec(estimate)}} to {estimate.high:{_spec(estimate)}})"


def _in_full(estimate: Estimate) -> str:
    return f"{_value(estimate)} {_interval(estimate)}"


def _rows(estimate: Estimate) -> str:
    return (
        counted(estimate.rows, "row")
        if estimate.count is None
        else f"{estimate.count:,} of {estimate.rows:,}"
    )
