"""CSV, TSV and plain lists to rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MAX_FILE_BYTES
from termkin.formats.tables.columns import is_heading
from termkin.formats.tables.layout import COMMENT, TITLE_ROWS

_SEPARATORS = "\t,;|"
_QUOTED = r'^"(([^"]|"")*|([^"\\]|\\.)*)"$'  # Inner quotes are doubled, or follow a backslash.
_SAMPLE_LINES = 300
_SAMPLE_WIDTH = 20_000


def split_rows(text: str, name: str, *, usual: str | None, expected: Sequence[str]) -> pl.Series:
    """A list of cells for each row. `usual` is the separator that the file's name implies, if any."""
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = _without_preamble(pl.Series([text]).str.split("\n").explode())
    sample = lines.filter(lines != "").head(_SAMPLE_LINES).str.head(_SAMPLE_WIDTH).to_list()
    separator, spaced = _choose_separator(sample, usual, expected)
    if separator is None:
        return _one_column(lines, quoted=usual is not None)
    if '"' not in text and not spaced:
        return lines.str.split(separator)
    unquoted = lines.str.split(separator)
    regular = _is_regular(unquoted)
    backslashes = '\\"' in text
    # One stray quote would swallow the rows up to the next, so lines of equal width are believed first.
    if separator == "\t" and regular and _has_stray_quote(unquoted):
        return _unwrapped(unquoted)
    try:
        return _parse(lines, separator, spaced=spaced)
    except csv.Error as error:
        problem = error
    if backslashes:
        try:  # Only a quote or a backslash is ever escaped. Any other backslash is text.
            doubled = lines.str.replace_many(["\\\\", '\\"', "\\"], ["\\\\", '\\"', "\\\\"], leftmost=True)
            return _parse(doubled, separator, spaced=spaced, escape="\\")
        except csv.Error:
            pass
    if separator == "\t" or (regular and not lines.tail(1).str.contains('"').any()):
        return _unwrapped(unquoted)
    raise InputError(f"{name}: {problem}")


def _without_preamble(lines: pl.Series) -> pl.Series:
    """Blank the opening comments, whose quotes mean nothing. The last may be a header, and stays if it can."""
    length = (~lines.str.starts_with("#")).arg_max() or 0
    if length and lines[length - 1].count('"') % 2 == 0:
        length -= 1
    return lines.scatter(lines.head(length).str.contains(COMMENT).arg_true(), "")


def _choose_separator(
    sample: list[str], usual: str | None, expected: Sequence[str]
) -> tuple[str | None, bool]:
    """The separator, or None for one column, and whether a space follows it."""
    lines = [line for line in sample if line.strip() and not re.match(COMMENT, line)]
    lone_heading = bool(lines) and is_heading(lines[0].strip('"'), expected)
    best = None
    choice: tuple[str | None, bool] = (None, False)
    for separator in _SEPARATORS:
        rows = list(csv.reader((line + "\n" for line in lines), delimiter=separator))
        wide = [row for row in rows if len(row) > 1]
        if not wide:
            continue
        width, count = Counter(map(len, wide)).most_common(1)[0]
        share = count / len(rows)
        spaced = separator != "\t" and all(cell[:1] in " " for row in wide for cell in row[1:])
        spaced = spaced and any(row[1] for row in wide)
        headed = any(is_heading(cell, expected) for row in wide[:TITLE_ROWS] for cell in row if cell.strip())
        if separator == "\t":
            fits = headed or 2 * sum(any(row[1:]) for row in wide) > len(rows) or usual == "\t"
        elif spaced:  # Prose, unless the file is called a table and every row agrees.
            fits = usual == "," and (share == 1 or (headed and share > 0.5))
        else:
            fits = headed or (usual == "," and share > 0.5 and not lone_heading)
        merit = (headed, separator == "\t" and share > 0.5, share, width)
        if fits and (best is None or merit > best):
            best, choice = merit, (separator, spaced)
    return choice


def _one_column(lines: pl.Series, *, quoted: bool) -> pl.Series:
    """Separators are text here. So are quotes, unless they enclose whole cells."""
    if lines.str.starts_with('"').any():
        try:
            rows = _parse(lines, "\0")
            if quoted or len(rows) == len(lines):
                return rows
        except csv.Error:
            pass
    return lines.str.split("\0")


def _is_regular(rows: pl.Series) -> bool:
    """Whether all lines below any title have as many cells."""
    widths = rows.filter(rows.list.first().ne("") | (rows.list.len() > 1)).list.len()
    return widths.filter((widths > 1).cum_max()).n_unique() == 1


def _opened_cells(rows: pl.Series) -> pl.Series:
    cells = rows.explode()
    return cells.filter(cells.str.starts_with('"'))


def _has_stray_quote(rows: pl.Series) -> bool:
    return not _opened_cells(rows).str.contains(_QUOTED).all()


def _unwrapped(rows: pl.Series) -> pl.Series:
    """Where quoting is the rule and a few cells break it, the enclosing quotes are still not text."""
    opened = _opened_cells(rows)
    if 2 * opened.str.contains(_QUOTED).sum() <= len(opened):
        return rows
    inner = pl.element().str.extract('^"(.*)"$').str.replace_all('""', '"', literal=True)
    return rows.list.eval(inner.fill_null(pl.element()))


def _parse(lines: pl.Series, separator: str, *, spaced: bool = False, escape: str | None = None) -> pl.Series:
    reader = csv.reader(
        lines + "\n", delimiter=separator, skipinitialspace=spaced, escapechar=escape, strict=True
    )
    batches, rows = (
        [],
        map("\0".join, reader),
    )  # Text has no NUL, and Polars splits faster than it takes lists.
    try:
        while batch := list(islice(rows, 50_000)):
            batches.append(pl.Series(batch, dtype=pl.String))
    except csv.Error as error:
        raise csv.Error(
            f"a quote is left open or out of place, at or before line {reader.line_num}"
        ) from error
    return pl.concat(batches).str.split("\0")
