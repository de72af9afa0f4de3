"""The results of comparing that are plain tables."""

from collections.abc import Iterator

import polars as pl

from termkin.arrays import Floats
from termkin.formats.tables import find_column
from termkin.formats.tables.columns import distinct_names
from termkin.parallel import slices

_CELLS_AT_ONCE = 5_000_000


def appended(table: pl.DataFrame, columns: pl.DataFrame) -> pl.DataFrame:
    """The user's table with further columns, which take a prefix where it has their names already."""
    while any(find_column(table, name) for name in columns.columns):
        columns = columns.select(pl.all().name.prefix("termkin_"))
    return table.hstack(columns)


def matrix_batches(matrix: Floats, down: pl.Series, across: pl.Series) -> Iterator[pl.DataFrame]:
    corner, *names = distinct_names(["trait", *across])
    for rows in slices(len(down), 1 + _CELLS_AT_ONCE // len(names)):
        cells = pl.DataFrame(matrix[rows].astype(float).round(4), names, orient="row", nan_to_null=True)
        yield cells.insert_column(0, down[rows].alias(corner))
