"""The table that every mapping file is read into: one line for each text and term."""

from collections.abc import Mapping

import polars as pl

from termkin.formats.tables import find_column
from termkin.results import DECISION_SCHEMA, UNNAMED, Relation, Status

REMARKS = ("part", "differences", "ancestor")  # What only some jobs say of a term.
MIGRATION_COLUMNS = tuple(
    f"migration_{name}" for name in ("outcome", "note", "old_ids", "suggested_ids", "suggested_labels")
)

MAPPING_SCHEMA = pl.Schema(
    {
        "subject_id": pl.String(),
        "text": pl.String(),
        "id": pl.String(),
        "label": pl.String(),
        "relation": pl.String(),
        "rejected": pl.Boolean(),
        "chosen": pl.Boolean(),
        "status": pl.String(),
        "rank": pl.UInt32(),
        "row": pl.UInt32(),
        "confidence": pl.Float64(),
        "score": pl.Float64(),
        **dict.fromkeys(["iri", "subject_iri", "subject_source", "subject_release"], pl.String()),
        **dict.fromkeys(["reason", "matched_name", *REMARKS], pl.String()),
        **DECISION_SCHEMA,
        "line": pl.UInt32(),
        **dict.fromkeys(["id_column", "label_column"], pl.String()),
    }
)

# Each of these says what the term is to the text.
_RELATION_WORDS = {
    Relation.EXACT: "exact equal equivalent = skos:exactmatch owl:equivalentclass",
    Relation.BROADER: "broader broad < skos:broadmatch rdfs:subclassof",
    Relation.NARROWER: "narrower narrow > skos:narrowmatch",
    Relation.RELATED: "related inexact skos:relatedmatch",
}
_RELATIONS = {word: relation.value for relation, words in _RELATION_WORDS.items() for word in words.split()}


def pick(frame: pl.DataFrame, **wanted: str | tuple[str, ...]) -> pl.DataFrame:
    """The wanted columns under new names. One that the table lacks is null.

    With an `id` comes its place in the table: `line`, `id_column` and `label_column`.
    """
    found = {new: find_column(frame, names) for new, names in wanted.items()}
    absent = pl.repeat(None, len(frame), dtype=pl.String, eager=True)
    picked = pl.DataFrame({new: frame[old] if old else absent for new, old in found.items()})
    if "id" not in wanted:
        return picked
    titles = {f"{field}_column": pl.lit(found.get(field), pl.String) for field in ("id", "label")}
    return picked.with_columns(**titles).with_row_index("line")


def unmigrated(frame: pl.DataFrame) -> pl.DataFrame:
    """The table without the columns of a migration, which could pass for its texts or ids."""
    return frame.drop(filter(None, (find_column(frame, name) for name in MIGRATION_COLUMNS)))


def word(column: str) -> pl.Expr:
    return pl.col(column).str.strip_chars().str.to_lowercase()


def translate(cells: pl.Expr, meanings: Mapping[str, str]) -> pl.Expr:
    return cells.replace_strict(meanings, default=None, return_dtype=pl.String)


def number(column: str) -> pl.Expr:
    """Null for what is no number. A spreadsheet may have saved it with a decimal comma."""
    cells = pl.col(column).cast(pl.String).str.strip_chars().str.replace(",", ".", literal=True)
    return pl.when((values := cells.cast(pl.Float64, strict=False)).is_finite()).then(values)


def reviewer_if(is_curated: pl.Expr) -> pl.Expr:
    return pl.when(is_curated).then(pl.col("reviewer").fill_null(UNNAMED)).alias("reviewer")


def by_subject(lines: pl.DataFrame) -> pl.DataFrame:
    """Add `row`, which numbers the subjects as they first appear."""
    first_line = pl.col("row").min().over("subject_id", "text")
    return lines.with_row_index("row").with_columns(row=first_line.rank("dense") - 1)


def rank_in_order() -> pl.Expr:
    return pl.int_range(1, pl.len() + 1).over("row")


def rank_by(column: str) -> pl.Expr:
    """For files that state no order: equal or absent numbers share a rank, and rejections come last."""
    merit = pl.when(~pl.col("rejected")).then(number(column).fill_null(1.0)).otherwise(float("-inf"))
    return merit.rank("min", descending=True).over("row")


def complete(lines: pl.DataFrame) -> pl.DataFrame:
    """Bring what a reader found to `MAPPING_SCHEMA`."""
    defaults = dict.fromkeys(MAPPING_SCHEMA) | {"rejected": False, "chosen": True, "rank": 1}
    absent = [name for name in MAPPING_SCHEMA if name not in lines.columns]
    lines = lines.with_columns(pl.lit(defaults[name], MAPPING_SCHEMA[name]).alias(name) for name in absent)
    return lines.with_columns(
        pl.when(number("confidence").is_between(0, 1)).then(number("confidence")),
        number("score"),
        translate(word("relation").str.strip_suffix("."), _RELATIONS),
        translate(word("status"), {status.value: status.value for status in Status}),
        pl.col("id").str.strip_chars(),
        pl.col("chosen") & ~pl.col("rejected"),
    ).select(pl.col(name).cast(dtype) for name, dtype in MAPPING_SCHEMA.items())
