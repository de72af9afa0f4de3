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


def _rewrite(frame: pl.DataFrame, change: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    """Change the cells and column names that a spreadsheet would take for formulas, apostrophes aside."""

    def rewritten(cells: pl.Expr) -> pl.Expr:
        is_suspect = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
        return pl.when(is_suspect).then(change(cells)).otherwise(cells).name.keep()

    frame = frame.with_columns(rewritten(pl.col(pl.String)))
    names = pl.Series(frame.columns).to_frame().select(rewritten(pl.first())).to_series()
    frame.columns = distinct_names(names)
    return frame
