"""The user's own table, with the answer in further columns."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, count

import polars as pl

from termkin.formats.mappings.export import Export
from termkin.formats.mappings.lines import pick, rank_in_order, word
from termkin.formats.tables import find_column
from termkin.formats.tables.columns import column_key
from termkin.formats.tables.layout import BATCH_ROWS
from termkin.formats.tables.reading import text_column
from termkin.results import Mappings, Status

log = logging.getLogger("termkin")

_ANSWER_COLUMNS = {
    "term_id": "id",
    "term_label": "label",
    "relation": "relation",
    "confidence": "confidence",
    "status": "status",
    "reason": "reason",
    "matched_name": "matched_name",
    "score": "score",
    "ontology": "ontology",
    "ontology_release": "release",
}
_MATCH_FIELDS = ("id", "label", "relation", "confidence", "score")
_NUMBERED = rf"(term|candidate)(\d{{1,4}})({'|'.join(_MATCH_FIELDS)}|part)"
_OURS = "|".join([*map(column_key, _ANSWER_COLUMNS), "termpart", _NUMBERED])


def appended_batches(export: Export, table: pl.DataFrame | None) -> Iterator[pl.DataFrame]:
    mappings = export.mappings
    if table is None:
        table = _asked(mappings)[mappings.rows]
    prefix = _free_prefix(table)
    if prefix:
        log.info("The table has columns named like termkin's own, so the new ones begin with %r", prefix)
    most_terms, most_candidates = export.extents.select(pl.col("terms", "candidates").max().fill_null(0)).row(
        0
    )
    fields = [field for field in _MATCH_FIELDS if mappings.matches[field].count()]
    parts = ["part"] if mappings.matches["span_start"].count() else []
    releases = {source.name: source.release for source in mappings.sources}
    terms = pl.col("terms")
    searched = mappings.answers.select(target_ontology=pl.repeat("; ".join(releases), pl.len()))
    searched = searched if mappings.subjects is None else mappings.subjects

    def nth_match(answers: pl.DataFrame, offset: pl.Expr, available: pl.Expr) -> pl.DataFrame:
        places = answers.select(pl.when(offset < available).then(pl.col("start") + offset)).to_series()
        return export.matches_at(places, answers["text"])

    for start in range(0, max(len(table), 1), BATCH_ROWS):
        rows = mappings.rows.slice(start, BATCH_ROWS)
        answers = mappings.answers[rows].hstack(export.extents[rows])
        best = nth_match(answers, pl.lit(0), terms).hstack(answers.select("status", "reason"))
        # A row without a term still records what was searched.
        best = best.with_columns(
            pl.col("ontology").fill_null(searched["target_ontology"].gather(rows))
        ).with_columns(
            release=pl.col("ontology").replace_strict(releases, default="; ".join(releases.values())),
        )
        columns = {name: best[field] for name, field in _ANSWER_COLUMNS.items()}
        columns |= {f"term_{field}": best[field] for field in parts}
        for offset in range(1, most_terms):
            match = nth_match(answers, pl.lit(offset), terms)
            columns |= {f"term_{offset + 1}_{field}": match[field] for field in fields + parts}
        for offset in range(most_candidates):
            match = nth_match(answers, terms + offset, terms + pl.col("candidates"))
            columns |= {f"candidate_{offset + 1}_{field}": match[field] for field in fields}
        yield table.slice(start, BATCH_ROWS).hstack(
            [cells.alias(prefix + name) for name, cells in columns.items()]
        )


def _asked(mappings: Mappings) -> pl.DataFrame:
    if mappings.subjects is None:
        return mappings.answers.select("text")
    return mappings.subjects.select("subject_id", "subject_ontology").insert_column(
        1, mappings.answers["text"].alias("subject_label")
    )


def _prefixes() -> Iterator[str]:
    return chain(["", "termkin_"], (f"termkin{number}_" for number in count(2)))


def _is_ours(column: str, prefix: str) -> bool:
    return bool(re.fullmatch(f"{prefix.rstrip('_')}({_OURS})", column_key(column)))


def _free_prefix(table: pl.DataFrame) -> str:
    return next(prefix for prefix in _prefixes() if not any(_is_ours(name, prefix) for name in table.columns))


def answer_prefix(frame: pl.DataFrame) -> str | None:
    """What the columns of the latest answer in the table begin with, or None if it holds no answer."""
    found = (re.fullmatch(r"(termkin\d*)?termid", column_key(column)) for column in reversed(frame.columns))
    prefixes = (f"{match[1]}_" if match[1] else "" for match in found if match)
    return next((prefix for prefix in prefixes if find_column(frame, f"{prefix}ontology_release")), None)


def read_appended(frame: pl.DataFrame, prefix: str, column: str | None, name: str) -> pl.DataFrame:
    if find_column(frame, "subject_id"):
        column = column or find_column(frame, "subject_label")
    theirs = [cells for cells in frame if not _is_ours(cells.name, prefix)]
    unanswered = [
        cells
        for cells in theirs
        if not re.fullmatch(r"(termkin\d*)?(termlabel|matchedname)", column_key(cells.name))
    ]
    texts = frame[text_column(pl.DataFrame(theirs if column else unanswered), column, name)].fill_null("")
    rows = pick(frame, status=f"{prefix}status").with_columns(text=texts).with_row_index("row")
    if find_column(frame, "subject_ontology"):
        rows = rows.hstack(pick(frame, subject_id="subject_id"))
    best = pick(
        frame, **{field: prefix + title for title, field in _ANSWER_COLUMNS.items() if field in _MATCH_FIELDS}
    )
    # An emptied term cell says nothing, unless the status says that none fits.
    answered = pl.col("id").is_not_null() | (word("status") == Status.NONE.value) | (pl.col("text") == "")
    slots = [rows.hstack(best).filter(answered).with_columns(chosen=True)]
    for title in frame.columns:
        found = re.fullmatch(prefix.rstrip("_") + _NUMBERED, column_key(title))
        if found and found[3] == "id":
            match = pick(
                frame, **{field: f"{prefix}{found[1]}_{found[2]}_{field}" for field in _MATCH_FIELDS}
            )
            slots.append(rows.hstack(match).drop_nulls("id").with_columns(chosen=found[1] == "term"))
    return pl.concat(slots).sort("row", maintain_order=True).with_columns(rank=rank_in_order())
