"""A one-page summary of a run, whose size does not grow with the number of rows."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.errors import InputError
from termkin.formats.html import Axis, Bar, Bars, Figure, Histogram, Page, Section, Series, Table
from termkin.formats.tables.writing import check_path
from termkin.ontology import Hierarchy, Ontology
from termkin.results import Mappings, Status

_BINS = 20
_BRANCHES = 20
_LISTED_TEXTS = 50
_REASONS = 8
_SAME_BRANCH = 0.8  # A term is passed over for a child that holds this share of its rows.


def check_report(path: Path, inputs: Iterable[Path | str | None]) -> None:
    """Refuse, before the work starts, a report that cannot be written or that would replace an input."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: end the name of a report with .html")
    check_path(path, inputs)


def write_report(mappings: Mappings, ontology: Ontology, path: Path) -> None:
    """Write the counts by status, the confidences, the commonest branches and the rows to look at."""
    measure = "confidence" if mappings.matches["confidence"].count() else "score"
    answers = _answers(mappings, measure)
    sections = [
        _distribution(answers, measure),
        _branches(answers, ontology),
        _listing(answers, Status.REVIEW, "Rows to review", measure),
        _listing(answers, Status.NONE, "Rows that no term fits", measure),
    ]
    Page(
        "Mapping report",
        [
            ("Input", f"{len(mappings):,} rows, {answers['text'].n_unique():,} distinct texts"),
            *(("Ontology", f"{source.name}, release {source.release}") for source in mappings.sources),
            ("Method", mappings.method),
        ],
        [
            Figure(status.capitalize(), f"{count:,}", f"{count / max(len(mappings), 1):.1%} of rows")
            for status, count in mappings.counts().items()
        ],
        [section for section in sections if section],
    ).write(path)


def _answers(mappings: Mappings, measure: str) -> pl.DataFrame:
    """Each answer with its first match, how many rows have it, and the first of those."""
    usage = (
        mappings.rows.to_frame("answer")
        .with_row_index("row", 1)
        .group_by("answer")
        .agg(rows=pl.len(), first_row=pl.col("row").min())
    )
    best = mappings.matches.select("answer", "chosen", "id", "label", value=measure).filter(
        pl.col("answer").is_first_distinct()
    )
    return mappings.answers.with_row_index("answer").join(usage, on="answer").join(best, "answer", "left")


def _distribution(answers: pl.DataFrame, measure: str) -> Section | None:
    bin_ = (pl.col("value") * _BINS).floor().clip(0, _BINS - 1).cast(pl.Int32)
    scored = answers.drop_nulls("value").with_columns(bin=bin_)
    if scored.is_empty():
        return None
    parts = [scored.filter(status=status.value) for status in Status]
    counts = np.array([np.bincount(part["bin"], part["rows"], _BINS) for part in parts], int)
    histogram = Histogram(
        Axis(f"{measure.capitalize()} of the best term", [tick / 5 for tick in range(6)], ".1f"),
        Axis.of_counts("Rows", counts.sum(axis=0).max()),
        [
            Series(status, colour, [(bin_ / _BINS, count) for bin_, count in enumerate(counts[colour])])
            for colour, status in enumerate(Status)
        ],
        1 / _BINS,
    )
    reasons = (
        answers.filter(pl.col("reason") != "")
        .group_by("status", "reason")
        .agg(pl.col("rows").sum())
        .sort(-pl.col("rows").cast(pl.Int64), "status", "reason")
        .head(_REASONS)
    )
    lines = [(status, reason, f"{rows:,}") for status, reason, rows in reasons.iter_rows()]
    note = {
        "confidence": "Confidence is the probability that the term is right.",
        "score": "This method gives a raw similarity score, not the probability that the term is right.",
    }[measure]
    table = Table(("Status", "Commonest reasons", "Rows"), lines, numeric=[2])
    return Section(measure.capitalize(), note, [histogram, table] if lines else [histogram])


def _branches(answers: pl.DataFrame, ontology: Ontology) -> Section | None:
    terms = answers.filter("chosen").group_by("id").agg(pl.col("rows").sum())
    terms = terms.join(ontology.terms.select("id").with_row_index("term"), on="id")
    if terms.is_empty():
        return None
    hierarchy = ontology.hierarchy
    above = hierarchy.ancestors.take(terms["term"].to_numpy())
    counts = np.bincount(above.values, terms["rows"].to_numpy()[above.rows], len(ontology)).astype(int)
    total = int(terms["rows"].sum())
    names = ontology.terms["label"].fill_null(ontology.terms["id"])
    bars = [
        Bar(names[term], counts[term] / total, f"{counts[term]:,}", depth=depth)
        for term, depth in _outline(_commonest(counts, hierarchy), hierarchy)
    ]
    note = (
        f"Where the {total:,} rows with a term fall in the hierarchy. "
        "A term with several parents counts under each."
    )
    return Section("Commonest branches", note, [Bars([("", bars)])])


def _commonest(counts: Ints, hierarchy: Hierarchy) -> list[int]:
    """The terms above the most rows, largest first, without those that only lead on to one child."""
    children, parents = hierarchy.parents.rows, hierarchy.parents.values
    depths = hierarchy.ancestors.lengths
    is_below = depths[children] > depths[parents]  # False within a cycle.
    passed_over = parents[is_below & (counts[children] >= _SAME_BRANCH * counts[parents])]
    terms = np.setdiff1d(np.flatnonzero(counts), passed_over)
    return [int(term) for term in terms[np.lexsort((depths[terms], -counts[terms]))[:_BRANCHES]]]


def _outline(terms: list[int], hierarchy: Hierarchy) -> Iterator[tuple[int, int]]:
    """Each term and its indent, placed under the last of its ancestors that comes before it."""
    below: dict[int | None, list[int]] = {}
    for position, term in enumerate(terms):
        ancestors = (other for other in reversed(terms[:position]) if other in hierarchy.ancestors[term])
        below.setdefault(next(ancestors, None), []).append(term)

    def walk(parent: int | None, depth: int) -> Iterator[tuple[int, int]]:
        for term in below.get(parent, []):
            yield term, depth
            yield from walk(term, depth + 1)

    return walk(None, 0)


def _listing(answers: pl.DataFrame, status: Status, title: str, measure: str) -> Section | None:
    found = answers.filter(status=status.value)
    if found.is_empty():
        return None
    listed = found.top_k(_LISTED_TEXTS, by=("rows", "value", "first_row"), reverse=(False, True, True))
    listed = listed.sort("rows", "value", "first_row", descending=(True, False, False), nulls_last=True)
    lines = [
        (
            f"{answer['first_row']:,}",
            answer["text"] or "",
            f"{answer['rows']:,}",
            f"{answer['label']} ({answer['id']})" if answer["id"] else "",
            "" if answer["value"] is None else f"{answer['value']:.2f}",
            answer["reason"] or "",
        )
        for answer in listed.iter_rows(named=True)
    ]
    term = "Nearest term" if status is Status.NONE else "Term"
    table = Table(("First row", "Text", "Rows", term, measure.capitalize(), "Reason"), lines, [0, 2, 4])
    note = f"{len(listed):,} of {len(found):,} texts: the most frequent first, then by lowest {measure}."
    return Section(title, note, [table])
