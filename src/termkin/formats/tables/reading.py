"""One way in for every kind of table."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MAX_TEXT_LENGTH, File, decode, name_of, read_bytes
from termkin.formats.tables import formulas
from termkin.formats.tables.columns import (
    ColumnError,
    distinct_names,
    is_heading,
    obvious_text_column,
    require_column,
)
from termkin.formats.tables.delimited import split_lines, split_rows
from termkin.formats.tables.layout import check_size, to_frame
from termkin.formats.tables.records import json_frame, parquet_frame
from termkin.formats.tables.workbooks import sheet_rows

log = logging.getLogger("termkin")

_WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_ONTOLOGY = re.compile(
    r"(\s|#.*\n)*+(format-version:|\[Term\]\s+id:|@prefix\s|@base\s|(Prefix|Ontology)\(\S*<)"
)
_USUAL_SEPARATORS = {".csv": ",", ".psv": ",", ".tsv": "\t", ".tab": "\t"}


@dataclass(frozen=True, eq=False)
class TextTable:
    """A user's table, and which of its columns holds the texts."""

    frame: pl.DataFrame
    column: str

    @property
    def texts(self) -> pl.Series:
        """One text for each row, which is "" where the cell is empty."""
        return self.frame[self.column].fill_null("")


def read_table(path: File, *, sheet: str | None = None, expected: Sequence[str] = ()) -> pl.DataFrame:
    """Read CSV, TSV, Excel, Parquet or JSON Lines. Every column is text, and an empty cell is null.

    `expected` holds names that columns may have, which help to find the header.
    """
    return parse_table(read_bytes(path), path, sheet=sheet, expected=expected)


def read_texts(source: File, *, column: str | None = None, sheet: str | None = None) -> TextTable:
    """Read a table or a plain list, from a file or from standard input (`-`), and find its texts."""
    name = name_of(source)
    frame = parse_table(
        read_bytes(source), source, sheet=sheet, expected=[column] if column else [], lists=True
    )
    if frame.is_empty():
        raise InputError(f"{name}: there are no rows below the header")
    table = TextTable(frame, text_column(frame, column, name))
    if len(too_long := (table.texts.str.len_chars() > MAX_TEXT_LENGTH).arg_true()):
        raise InputError(
            f"{name}: text {too_long[0] + 1} is past the limit of {MAX_TEXT_LENGTH:,} characters"
        )
    return table


def as_pairs(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """A table that begins with two columns of texts, with its first row back if that is no header.

    A header has no number in it, and no text that the pairs also have.
    """
    texts = pl.concat(frame[:, :2].get_columns())
    has_number = any(re.fullmatch(r"-?[\d.,]+", title) for title in frame.columns[2:])
    if not has_number and not any(title in texts and not is_heading(title) for title in frame.columns[:2]):
        return frame
    log.info("%s: the first row is read as a pair, not as a header", name)
    frame = pl.concat([pl.DataFrame([frame.columns], frame.schema, orient="row"), frame])
    frame.columns = distinct_names([""] * frame.width)
    return frame


def text_column(frame: pl.DataFrame, column: str | None, name: str, *, quiet: bool = False) -> str:
    """The column that the user named, or else the obvious one."""
    if column:
        return require_column(frame, column, name)
    if not (found := obvious_text_column(frame)):
        raise ColumnError(f"{name}: choose the column of texts with --column", frame)
    if frame.width > 1 and not quiet:
        log.info("%s: reading the texts in the column %r", name, found)
    return found


def parse_table(
    data: bytes,
    path: File,
    *,
    sheet: str | None = None,
    expected: Sequence[str] = (),
    lists: bool = False,
) -> pl.DataFrame:
    """With `lists`, a text file that neither its name nor its header marks as a table is a plain list."""
    name = name_of(path)
    if data.startswith(_WORKBOOK_MAGIC):
        rows = sheet_rows(data, name, sheet=sheet, expected=expected)
        return to_frame(rows, name, expected=expected, is_list=False)
    if sheet is not None:
        raise InputError(f"{name}: only an Excel workbook has sheets")
    if data.startswith(b"PAR1") and b"\0" in data[:1000]:  # PAR1 is also a gene.
        return parquet_frame(data, name)
    text = decode(data, name)
    del data  # Each form of a large file is let go as soon as the next one exists.
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        raise InputError(f"{name}: this is a web page or XML, not a table")
    if _ONTOLOGY.match(text):
        raise InputError(f"{name}: this is an ontology, where a table or a list of texts is expected")
    check_size(text.count("\n"), 1, name)
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", name.lower())).suffix
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return json_frame(text, name)
    usual = _USUAL_SEPARATORS.get(suffix, None if lists else ",")
    escaped, rows = re.search(r"'[=+\-@\s]", text) is not None, split_lines(text)
    del text
    rows = split_rows(rows, name, usual=usual, expected=expected)
    frame = to_frame(rows, name, expected=expected, is_list=usual is None)
    return formulas.unescape(frame) if escaped else frame
