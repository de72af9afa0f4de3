"""Excel workbooks to rows."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MEGABYTE, check_unpacked, zip_members
from termkin.formats.tables.layout import GAP, check_size, has_heading

log = logging.getLogger("termkin")

_FILLED_CELL = r"<(\w+:)?c\s[^<>]*[^/<>]>(<(\w+:)?v>[0-9]{1,9}<)?"
_REFERENCE = r"\sr=.([A-Za-z]+)0*([0-9]{1,12})"


def sheet_rows(data: bytes, name: str, *, sheet: str | None, expected: Sequence[str]) -> pl.Series:
    """The rows of the sheet with that name or number, or else of the one that holds the table."""
    import fastexcel

    logging.getLogger("calamine").setLevel(logging.ERROR)  # It warns of every sheet that holds a chart.
    if data.startswith(b"PK"):
        _check_extent(data, name)
    try:
        book = fastexcel.read_excel(data)
        titles = book.sheet_names if sheet is None else [_find_sheet(book.sheet_names, sheet, name)]
        loaded = (book.load_sheet(title, header_row=None, dtypes="string") for title in titles)
        sheets = {
            page.name: _rows(page.to_polars())
            for page in loaded
            if page.width and (sheet or page.visible == "visible")
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name}: this is not an Excel workbook, or it is damaged or encrypted") from error
    if len(sheets) <= 1:
        return next(iter(sheets.values()), pl.Series(dtype=pl.String))
    listed = ", ".join(map(repr, sheets))
    for title, rows in sheets.items():
        if has_heading(rows, expected):
            log.info("%s: reading the sheet %r; --sheet chooses among %s", name, title, listed)
            return rows
    raise InputError(f"{name}: choose a sheet with --sheet. The sheets are {listed}")


def _find_sheet(titles: list[str], sheet: str, name: str) -> str:
    spellings = {str(number): title for number, title in enumerate(titles, 1)}
    spellings |= {title.strip().casefold(): title for title in titles}
    if found := spellings.get(sheet.strip().casefold()):
        return found
    raise InputError(f"{name}: there is no sheet {sheet!r}. The sheets are {', '.join(map(repr, titles))}")


def _rows(grid: pl.DataFrame) -> pl.Series:
    cells = pl.all().fill_null("").str.replace_all(GAP, "", literal=True)
    dates = cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return grid.select(pl.concat_str(dates, separator=GAP)).to_series()


def _check_extent(data: bytes, name: str) -> None:
    """The reader fills the rectangle around the cells, and copies a shared text into each that holds it.

    So one far cell, or one long text in many cells, makes a small file too large for memory.
    """
    parts, size = zip_members(data, name), 0
    shared = b"".join(part for part in parts if b"sst" in part and re.search(rb"<(\w+:)?sst\b", part))
    lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", shared)[1:]]
    sizes = np.array([*lengths, max(lengths, default=0)])  # The last is for a cell that is not understood.
    for part in (part for part in parts if b"sheetData" in part):
        height = width = 0
        for start in range(0, len(part), MEGABYTE):
            xml = part[start : start + MEGABYTE + 1000].decode(errors="replace")
            tags = pl.Series([xml]).str.extract_all(_FILLED_CELL).explode()
            letters, digits = tags.str.extract_groups(_REFERENCE).struct.unnest().drop_nulls().get_columns()
            height = max([height, *digits.cast(pl.Int64).unique()])
            width = max([width, *map(_column_number, letters.str.to_uppercase().unique())])
            texts = tags.filter(tags.str.contains(r"\st\s*=\s*.s\b")).str.extract(r">(\d+)<$").cast(pl.Int64)
            size += int(sizes.take(texts.fill_null(len(lengths)).to_numpy(), mode="clip").sum())
        check_size(height, width, name)
    check_unpacked(size, name)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:5])))
