"""CSV, TSV and plain lists to rows."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MAX_FILE_BYTES, MEGABYTE
from termkin.formats.tables.columns import is_heading
from termkin.formats.tables.layout import BATCH_ROWS, COMMENT, GAP, TITLE_ROWS

_SEPARATORS = "\t,;|"
_QUOTED = r'^"(([^"]|"")*|([^"\\]|\\.)*)"$'  # Inner quotes are doubled, or follow a backslash.
_SAMPLE_LINES = 300
_SAMPLE_WIDTH = 20_000


def split_lines(text: str) -> pl.Series:
    """The lines, less the quotes and separators of opening comments, which mean nothing there."""
    blocks, start = [], 0
    while start <= len(text):  # Splitting all at once takes five times the text's memory.
        end = found if (found := text.find("\n", start + 4 * MEGABYTE)) >= 0 else len(text)
        blocks.append(pl.Series(text[start:end].split("\n")))
        start = end + 1
    lines = pl.concat(blocks)
    preamble = (~lines.str.starts_with("#")).arg_max() or 0
    if preamble and lines[preamble - 1].count('"') % 2 == 0:  # The last one may be the header.
        preamble -= 1
    opening = lines.head(preamble)
    plain = opening.str.replace_all(f'["{_SEPARATORS}]', " ").zip_with(opening.str.contains(COMMENT), opening)
    return pl.concat([plain, lines.slice(preamble)])


def split_rows(lines: pl.Series, name: str, *, usual: str | None, expected: Sequence[str]) -> pl.Series:
    """Rows of cells joined by `GAP`. `usual` is the separator that the file's name implies, if any."""
    csv.field_size_limit(MAX_FILE_BYTES)
    sample = (
        lines.filter(~lines.str.contains(rf"^\s*$|{COMMENT}")).head(_SAMPLE_LINES).str.head(_SAMPLE_WIDTH)
    )
    separator, spaced = _choose_separator(sample.to_list(), usual, expected)
    if separator is None:
        return _one_column(lines, quoted=usual is not None)
    has_quote = lines.str.contains('"', literal=True)
    if not has_quote.any() and not spaced:
        return lines.str.replace_all(separator, GAP, literal=True)
    regular = _is_regular(lines, separator)
    # One stray quote would swallow the rows up to the next, so lines of equal width are believed first.
    if separator == "\t" and regular and not _well_quoted(lines, separator).all():
        return _split_at_every(separator, lines)
    try:
        return _parse(lines, separator, spaced=spaced)
    except csv.Error as error:
        problem = error
    if lines.str.contains('\\"', literal=True).any():
        # Only a quote or a backslash is ever escaped. Any other backslash is text.
        doubled = lines.str.replace_many(["\\\\", '\\"', "\\"], ["\\\\", '\\"', "\\\\"], leftmost=True)
        with suppress(csv.Error):
            return _parse(doubled, separator, spaced=spaced, escape="\\")
    cut_short = lines[-1].count('"') % 2
    if separator == "\t" or (regular and not cut_short):
        return _split_at_every(separator, lines)
    raise InputError(f"{name}: {problem}")


def _choose_separator(
    lines: list[str], usual: str | None, expected: Sequence[str]
) -> tuple[str | None, bool]:
    """The separator, or None for one column, and whether a space follows it."""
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
        gaps = [cell[0] == " " for row in wide for cell in row[1:] if cell]
        spaced = separator != "\t" and sum(gaps) > 0.75 * len(gaps)
        headed = any(is_heading(cell, expected) for row in wide[:TITLE_ROWS] for cell in row if cell.strip())
        if separator == "\t":
            fits = headed or 2 * sum(any(row[1:]) for row in wide) > len(rows) or usual == "\t"
        elif spaced:  # Prose, unless the file is called a table and the rows agree.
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
        with suppress(csv.Error):
            rows = _parse(lines, GAP)
            if quoted or len(rows) == len(lines):
                return rows
    return lines


def _is_regular(lines: pl.Series, separator: str) -> bool:
    """Whether all lines below any title have as many separators."""
    counts = lines.filter(lines != "").str.count_matches(separator, literal=True)
    return counts.filter((counts > 0).cum_max()).n_unique() == 1


def _well_quoted(lines: pl.Series, separator: str) -> pl.Series:
    """For each cell that opens a quote, whether it also closes it as it should."""
    opened = lines.str.extract_all(f'(^|[{separator}])"[^{separator}]*').explode()
    return opened.str.strip_prefix(separator).str.contains(_QUOTED)


def _split_at_every(separator: str, lines: pl.Series) -> pl.Series:
    """Quotes are text, unless quoting is the rule and only a few cells break it."""
    well_quoted = _well_quoted(lines, separator)
    if 2 * well_quoted.sum() <= len(well_quoted):
        return lines.str.replace_all(separator, GAP, literal=True)
    inner = pl.element().str.extract('^"(.*)"$').str.replace_all('""', '"', literal=True)
    return lines.str.split(separator).list.eval(inner.fill_null(pl.element())).list.join(GAP)


def _parse(lines: pl.Series, separator: str, *, spaced: bool = False, escape: str | None = None) -> pl.Series:
    reader = csv.reader(
        (line + "\n" for line in lines),
        delimiter=separator,
        skipinitialspace=spaced,
        escapechar=escape,
        strict=True,
    )
    batches, rows = [], map(GAP.join, reader)
    try:
        while batch := list(islice(rows, BATCH_ROWS)):
            batches.append(pl.Series(batch, dtype=pl.String))
    except csv.Error as error:
        raise csv.Error(
            f"a quote is left open or out of place, at or before line {reader.line_num}"
        ) from error
    return pl.concat(batches)
