"""Frames to an Excel workbook of one sheet."""

import io
import re
import zipfile
from collections.abc import Iterable
from itertools import chain
from typing import IO

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import GIGABYTE, MAX_COLUMNS, MEGABYTE, NOT_IN_XML

_ROWS = 1_048_576
_CELL_LENGTH = 32_767
_MOST_BYTES = 2 * GIGABYTE - MEGABYTE  # Past this, a zip needs extensions that some readers lack.
_WIDEST = 45
_SHEET = "xl/worksheets/sheet1.xml"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_ADVICE = "write .csv or .parquet"
_BOLD = ' s="1"'


def check_sheet_size(height: int, width: int = 0) -> None:
    if height >= _ROWS or width > MAX_COLUMNS:
        raise InputError(
            f"an Excel sheet holds {_ROWS - 1:,} rows and {MAX_COLUMNS:,} columns, "
            f"and this table has more; {_ADVICE}"
        )


def write_workbook(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """XlsxWriter makes the workbook. It goes cell by cell, which is slow, so the rows are put in here."""
    batches = iter(batches)
    first = next(batches)
    with (
        _empty_workbook(first) as empty,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as book,
    ):
        for part in (part for part in empty.namelist() if part != _SHEET):
            book.writestr(part, empty.read(part))
        blank = re.sub(rb"<dimension .*?>|<row .*</row>", b"", empty.read(_SHEET))
        before, after = blank.split(b"</sheetData>")
        header = pl.DataFrame([first.columns], orient="row")
        with book.open(_SHEET, "w") as sheet:
            rows, size = 1, sheet.write(before + _rows(header, 0, _BOLD))
            for batch in chain([first], batches):
                xml = _rows(batch, rows)
                if (size := size + len(xml)) > _MOST_BYTES:
                    raise InputError(f"the sheet is past the limit of 2 GB; {_ADVICE}")
                sheet.write(xml)
                rows += len(batch)
            sheet.write(b"</sheetData>" + after)


def _empty_workbook(first: pl.DataFrame) -> zipfile.ZipFile:
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.write_blank(0, 0, None, book.add_format({"bold": True}))
        for place, cells in enumerate(first.head(100)):
            longest = max([len(cells.name), *cells.cast(pl.String).str.len_chars().drop_nulls()])
            sheet.set_column(place, place, min(longest + 2, _WIDEST))
    return zipfile.ZipFile(file)


def _rows(batch: pl.DataFrame, above: int, style: str = "") -> bytes:
    from xlsxwriter.utility import xl_col_to_name

    check_sheet_size(above + len(batch) - 1, batch.width)
    is_long = pl.any_horizontal(False, pl.col(pl.String).str.len_chars() > _CELL_LENGTH)
    if len(long := batch.select(is_long.arg_true())):
        limit = f"Excel's limit of {_CELL_LENGTH:,} characters"
        raise InputError(f"row {above + long[0, 0]} has a cell past {limit}; {_ADVICE}")
    number = pl.lit(pl.int_range(above + 1, above + len(batch) + 1, eager=True).cast(pl.String))
    cells = (
        pl.format(f'<c r="{xl_col_to_name(place)}{{}}"{style}{{}}</c>', number, _content(pl.nth(place), kind))
        for place, kind in enumerate(batch.dtypes)
    )
    row = pl.concat_str(pl.format('<row r="{}">', number), *cells, pl.lit("</row>"), ignore_nulls=True)
    return str(batch.select(row.str.join("")).item()).encode()


def _content(values: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """What follows a cell's reference, or null for an empty cell."""
    if kind.is_numeric():
        return pl.format("><v>{}</v>", pl.when(values.is_finite()).then(values))
    if kind == pl.Boolean:
        return pl.format(' t="b"><v>{}</v>', values.cast(pl.UInt8))
    # Excel reads "_x0041_" as "A", unless its first character is written in that way too.
    texts = values.cast(pl.String).replace("", None).str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_$1")
    texts = texts.str.replace_all(NOT_IN_XML, " ").str.replace_many(_ESCAPES)
    return pl.format(' t="inlineStr"><is><t xml:space="preserve">{}</t></is>', texts)
