"""Bio-ML's tables of candidates: a source, perhaps its answer, and a list of targets in Python's style."""

from typing import IO

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import File
from termkin.formats.mappings.lines import number, pick
from termkin.formats.tables import find_column, read_table
from termkin.formats.tables.writing import write_delimited

CANDIDATES = "TgtCandidates"
_ENTRY = r"""['"]([^'"]+)['"](?:\s*,\s*(?:np\.float\d+\()?([-+.\d][-+.\de]*))?"""


def read_candidates(path: File) -> pl.DataFrame:
    return candidates_in(read_table(path, expected=["SrcEntity"]), path)


def candidates_in(table: pl.DataFrame, path: File) -> pl.DataFrame:
    """A line for each `row` and candidate `id`, with the row's `subject_id` and `answer`, and any `score`."""
    if not (find_column(table, "SrcEntity") and find_column(table, CANDIDATES)):
        raise InputError(f"{path}: expected the columns SrcEntity and {CANDIDATES}")
    rows = pick(table, subject_id="SrcEntity", answer="TgtEntity", entry=CANDIDATES).drop_nulls("subject_id")
    rows = rows.with_columns(
        pl.col("entry").fill_null("").str.extract_all(_ENTRY),
        pl.col("subject_id", "answer").str.strip_chars(),
    )
    if rows.is_empty():
        raise InputError(f"{path}: no row has a SrcEntity")
    if len(bare := rows.filter(pl.col("entry").list.len() == 0)):
        raise InputError(
            f"{path}: {bare['subject_id'][0]} has no list of candidates, such as ['DOID:1', 'DOID:2']"
        )
    lines = rows.with_row_index("row").explode("entry")
    parts = pl.col("entry").str.extract_groups(_ENTRY).struct.rename_fields(["id", "score"]).struct.unnest()
    return lines.with_columns(parts).drop("entry").with_columns(number("score"))


def write_candidates(lines: pl.DataFrame, file: IO[bytes]) -> None:
    """The reverse of `read_candidates`."""
    entry = pl.format("('{}', {})", "id", "score").fill_null(pl.format("'{}'", "id"))
    rows = lines.group_by("row", maintain_order=True).agg(
        SrcEntity=pl.col("subject_id").first(),
        TgtEntity=pl.col("answer").first(),
        **{CANDIDATES: "[" + entry.str.join(", ") + "]"},
    )
    write_delimited([rows.drop("row")], file, "\t")
