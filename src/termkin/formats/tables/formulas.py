"""Keeping text from becoming a formula when a CSV or TSV file is opened in a spreadsheet.

A cell that already looks escaped gets one more apostrophe, so that `unescape` undoes `escape` exactly.
"""

from collections.abc import Callable

import polars as pl

from termkin.formats.tables.columns import distinct_names

_FORMULA = r"^'*[=+\-@\t\r\n]"
_NUMBER = r"^'*[+-]([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def escape(frame: pl.DataFrame) -> pl.DataFrame:
    return _rewrite(frame, lambda cells: "'" + cells)


def unescape(frame: pl.DataFrame) -> pl.DataFrame:
    return _rewrite(frame, lambda cells: cells.str.strip_prefix("'"))


def _rewrite(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Change the cells and column names that a spreadsheet would take for formulas, apostrophes aside."""

    def rewritten(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String or not (suspect := cells.str.contains(_FORMULA)).any():
            return cells
        return change(cells).zip_with(suspect & ~cells.str.contains(_NUMBER), cells)

    names = distinct_names(rewritten(pl.Series(frame.columns)))
    return pl.DataFrame([rewritten(cells).alias(name) for name, cells in zip(names, frame, strict=True)])
