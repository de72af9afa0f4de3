"""Writing the results that are plain tables, not mappings."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from termkin.arrays import Floats
from termkin.errors import InputError
from termkin.formats.mappings import check_output
from termkin.formats.tables import find_column
from termkin.formats.tables.columns import distinct_names
from termkin.formats.tables.writing import TABLE_WRITERS, open_output
from termkin.parallel import slices

_CELLS_AT_ONCE = 5_000_000


def check_table(output: Path | None, inputs: Iterable[Path | str | None], rows: int) -> None:
    check_output(output, inputs, _kind(output), rows=rows)


def write_table(batches: Iterable[pl.DataFrame], output: Path | None) -> None:
    with open_output(output) as file:
        TABLE_WRITERS[_kind(output)](batches, file)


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


def _kind(output: Path | None) -> str:
    kind = output.suffix.lower()[1:] if output else "tsv"
    if kind not in TABLE_WRITERS:
        raise InputError(
            f"{output}: this result is a table; end the name with one of .{', .'.join(TABLE_WRITERS)}"
        )
    return kind
