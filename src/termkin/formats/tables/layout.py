"""Telling the header and the data from the titles, comments and empty rows around them.

A row is one string, its cells joined by `GAP`, which takes a fraction of the memory of a list of cells.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from termkin.formats.tables.columns import (
    column_key,
    distinct_names,
    is_heading,
    may_name_texts,
    surely_names_texts,
)

log = logging.getLogger("termkin")

GAP = "\0"
BATCH_ROWS = 20_000
TITLE_ROWS = 10
LIST_COLUMN = "text"
# "#NOF" and "# of falls" are traits, and a "#" with more cells beside it heads a column.
COMMENT = r"^```|^#(#|\w+:|[\s\x00]*$|\s+([^oO\s\x00]|[oO][^fF]|[oO][fF]\S))"
_FILLED = r"[^\s\x00]"


@dataclass(frozen=True)
class _Row:
    index: int
    cells: list[str]
    extent: int  # From the table's left edge to the row's last filled cell.
    headed: bool  # Whether a cell looks like a column's name.
    asked: bool  # Whether a cell is an expected name.


def check_size(height: int, width: int, name: str) -> None:
    if width > MAX_COLUMNS or height > MAX_ROWS or height * width > MAX_CELLS:
        limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        raise InputError(f"{name}: the table is past the limit of {limits}")


def has_heading(rows: pl.Series, expected: Sequence[str]) -> bool:
    return any(is_heading(cell, expected) for row in rows.head(3 * TITLE_ROWS) for cell in row.split(GAP))


def to_frame(rows: pl.Series, name: str, *, expected: Sequence[str], is_list: bool) -> pl.DataFrame:
    """The table in `rows`. A list has no header, unless it is an `expected` one."""
    row, width = pl.col("row"), pl.col("width")
    lines = rows.to_frame("row").with_row_index().filter(row.str.contains(_FILLED))
    lines = lines.with_columns(
        width=row.str.count_matches(GAP, literal=True) + 1,
        lone=row.str.contains(r"^[^\x00]*\x00*$"),
        remark=row.str.contains(COMMENT),
    )
    check_size(1, lines.select(width.max().fill_null(0)).item(), name)
    top = _top_rows(lines.filter(~pl.col("remark") | ~pl.col("lone")).head(200), expected)
    if not top:
        raise InputError(f"{name}: there are no rows")
    header = _table_header(top) if any(row.extent > 1 for row in top) else _list_header(top, is_list)
    names, start = (header.cells, header.index + 1) if header else ([""] * len(top[0].cells), top[0].index)
    # Among texts, "# days in hospital" is one more, unless it has the wrong number of cells.
    among_texts = header is None or may_name_texts(names[0], expected)
    comment = pl.col("remark") & ((width != len(names)) | (pl.col("lone") & (not among_texts)))
    if len(names) > 1:
        comment |= row.str.starts_with("#") & (width == 1)
    is_data = (pl.col("index") >= start) & ~comment
    is_heading_block = pl.lit(False)
    if header:
        is_heading_block = (pl.col("index") == header.index) | (pl.col("remark") & (pl.col("index") < start))
    _log_skipped(lines.filter(~is_data, ~is_heading_block)["row"], name)
    frame = _spread(lines.filter(is_data), names, name)
    if header is None and frame.width == 1:
        if not is_list:
            log.info("%s: the first row is read as a text; if it is a header, name it with --column", name)
        frame.columns = [LIST_COLUMN]
    return frame


def _log_skipped(rows: pl.Series, name: str) -> None:
    if len(rows):
        first = rows[0].replace(GAP, " ").strip()[:50]
        log.info("%s: skipped %d of the rows as titles or comments, starting with %r", name, len(rows), first)


def _top_rows(lines: pl.DataFrame, expected: Sequence[str]) -> list[_Row]:
    rows = lines.select("index", pl.col("row").str.split(GAP)).rows()
    filled = [[place for place, cell in enumerate(cells) if cell.strip()] or [0] for _, cells in rows]
    edge = min((places[0] for places in filled), default=0)
    top: list[_Row] = []
    for (index, cells), places in zip(rows, filled, strict=True):
        names = [cells[place] for place in places] if len(top) < 3 * TITLE_ROWS else []
        asked = not set(map(column_key, expected)).isdisjoint(map(column_key, names))
        top.append(_Row(index, cells, places[-1] - edge + 1, asked or any(map(is_heading, names)), asked))
    return top


def _list_header(top: list[_Row], is_list: bool) -> _Row | None:
    """No text may be lost to a guess, so only a name that was asked for or is well known is a header."""
    for position, row in enumerate(top[:TITLE_ROWS]):
        below_title = top[position - 1].index < row.index - 1 and surely_names_texts("".join(row.cells))
        if row.asked or (not is_list and (below_title if position else row.headed)):
            return row
    return None


def _table_header(top: list[_Row]) -> _Row:
    """The first row that spans most of the table, unless a likelier one follows."""
    rows = [row for row in top if row.headed or not re.match(COMMENT, GAP.join(row.cells))] or top
    least = max(2, median_high(row.extent for row in rows) // 2 + 1)
    position = next((place for place, row in enumerate(rows) if row.extent >= least), 0)
    header = rows[position]
    if asked := next((row for row in rows[position:TITLE_ROWS] if row.asked), None):
        return asked
    if header.headed:
        return header
    for above, row in zip(rows[position:TITLE_ROWS], rows[position + 1 :], strict=False):
        wider, apart = row.extent > header.extent, row.index > above.index + 1
        prose = all(cell.startswith(" ") for cell in above.cells[1:]) or above.cells[0].endswith(":")
        if (row.headed and (wider or apart or prose)) or (above is header and wider and apart):
            return row
    return next((row for row in reversed(rows[:position]) if row.headed), header)


def _spread(body: pl.DataFrame, names: list[str], name: str) -> pl.DataFrame:
    """One column for each name, less those with neither a name nor a value."""
    surplus = pl.col("row").str.split(GAP).list.slice(len(names)).list.join("")
    too_wide = body.filter(pl.col("width") > len(names)).filter(surplus.str.contains(_FILLED))
    if len(too_wide):
        if (body["width"] != len(names) + 1).any():
            index, found = too_wide.select("index", "width").row(0)
            raise InputError(
                f"{name}: row {index + 1} has {found} cells and the header has {len(names)}; "
                "put quotes around a cell that holds the separator"
            )
        names = ["", *names]  # R writes no header above its row names.
    check_size(len(body), len(names), name)
    grid = pl.concat(
        rows.str.split_exact(GAP, len(names) - 1).struct.unnest().select(pl.all().replace("", None))
        for rows in (body["row"].slice(start, BATCH_ROWS) for start in range(0, len(body) or 1, BATCH_ROWS))
    )
    kept = [
        (title, cells) for title, cells in zip(names, grid, strict=True) if title.strip() or cells.count()
    ]
    titles = distinct_names(title for title, _ in kept)
    return pl.DataFrame([cells.alias(title) for title, (_, cells) in zip(titles, kept, strict=True)])
