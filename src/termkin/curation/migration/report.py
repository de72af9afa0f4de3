"""A page of what a migration changed, and of what it leaves to a person."""

from pathlib import Path

import polars as pl

from termkin.curation.migration.outcomes import IS_FLAGGED, Outcome
from termkin.curation.migration.result import Migration
from termkin.formats.html import Figure, Page, Section, Table

_LISTED = 1_000
_MEANINGS = {
    Outcome.CONFLICT: "Following the replacement would make one term both chosen and rejected for a text.",
    Outcome.DANGLING: "The term, or its replacement, is not in the release.",
    Outcome.OBSOLETE: "The term is obsolete and has no replacement.",
    Outcome.SPLIT: "The term has several replacements.",
    Outcome.BETTER: "The mapping stands, but another term seems to fit better.",
    Outcome.REPLACED: "The mapping now names the term's replacement.",
    Outcome.MERGED: "The mapping now names the term that absorbed the old one.",
    Outcome.REVISED: "The term has another label, definition or parents.",
}


def write_report(migration: Migration, path: Path) -> None:
    rows, counts = migration.to_polars().with_row_index("row", 1), migration.counts()
    figures = {
        "Need a decision": IS_FLAGGED,
        "May have a better term": pl.col("outcome") == Outcome.BETTER,
        "Have a new id": pl.col("old_ids").is_not_null(),
    }
    sections = []
    for outcome, meaning in _MEANINGS.items():
        listed = rows.filter(outcome=outcome).head(_LISTED)
        suggested = pl.col("suggested_labels", "suggested_ids").str.replace_all("|", "; ", literal=True)
        cells = listed.select("row", "text", "note", suggested).cast(pl.String).fill_null("")
        table = Table(("Row", "Text", "What happened", "Suggestions", "Their ids"), cells.rows(), [0])
        shown = f" These are the first {_LISTED:,}." if counts[outcome] > _LISTED else ""
        if counts[outcome]:
            sections.append(Section(f"{outcome.capitalize()}: {counts[outcome]:,}", meaning + shown, [table]))
    Page(
        "Migration report",
        [
            ("Rows", migration.summary()),
            *(("To", f"{each.name}, release {each.release}") for each in migration.ontology.sources),
        ],
        [
            Figure(title, f"{len(rows.filter(holds)):,}", f"of {len(rows):,} rows")
            for title, holds in figures.items()
        ],
        sections,
    ).write(path)
