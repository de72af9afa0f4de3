"""Writing the results that are plain tables, not mappings."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import File
from termkin.formats.mappings import check_output
from termkin.formats.tables.writing import TABLE_WRITERS, open_output, plain_name


def check_table(output: Path | None, inputs: Iterable[File | None], rows: int = 0) -> None:
    check_output(output, inputs, table_kind(output), rows=rows)


def write_table(batches: Iterable[pl.DataFrame], output: Path | None) -> None:
    with open_output(output) as file:
        TABLE_WRITERS[table_kind(output)](batches, file)


def table_kind(output: Path | None) -> str:
    kind = Path(plain_name(output)).suffix[1:] if output else "tsv"
    if kind not in TABLE_WRITERS:
        raise InputError(
            f"{output}: this result is a table; end the name with one of .{', .'.join(TABLE_WRITERS)}"
        )
    return kind
