"""Frames to table files, a batch at a time, so that memory does not grow with the rows."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MAX_COLUMNS
from termkin.formats.tables import formulas
from termkin.storage import atomic_write

_SHEET_ROWS = 1_048_576
_SHEET_CELL_LENGTH = 32_767


@contextmanager
def open_output(output: Path | None) -> Iterator[IO[bytes]]:
    """A file that replaces `output`, or goes to standard output, only if the block succeeds."""
    if output is not None:
        with atomic_write(output) as draft, draft.open("wb") as file:
            yield file
        return
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        sys.stdout.flush()
        shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def check_sheet_size(height: int, width: int) -> None:
    if height >= _SHEET_ROWS or width > MAX_COLUMNS:
        raise InputError(
            f"an Excel sheet holds {_SHEET_ROWS - 1:,} rows and {MAX_COLUMNS:,} columns, "
            "and this table has more; write .csv or .parquet"
        )


def write_delimited(batches: Iterable[pl.DataFrame], file: IO[bytes], separator: str) -> None:
    for number, batch in enumerate(batches):
        cells = formulas.escape(batch.with_columns(pl.col(pl.String).replace("", None)))
        file.write(cells.write_csv(separator=separator, include_header=number == 0).encode())


def _write_json_lines(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    for batch in batches:
        file.write(batch.write_ndjson().encode())


def _write_parquet(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []
        for batch in batches:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            batch.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(file)


def _write_workbook(batches: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    import xlsxwriter

    batches = iter(batches)
    first = next(batches)
    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        for place, cells in enumerate(first.head(100)):
            longest = max([len(cells.name), *cells.cast(pl.String).str.len_chars().drop_nulls()])
            sheet.set_column(place, place, min(longest + 2, 45))
        rows = chain(
            [first.columns], first.iter_rows(), chain.from_iterable(map(pl.DataFrame.iter_rows, batches))
        )
        for number, row in enumerate(rows):
            check_sheet_size(number, len(row))
            for place, value in enumerate(row):
                if not isinstance(value, str):
                    if value is not None:
                        sheet.write(number, place, value)
                elif len(value) > _SHEET_CELL_LENGTH:
                    raise InputError(
                        f"row {number} has a cell past Excel's limit of {_SHEET_CELL_LENGTH:,} characters; "
                        "write .csv or .parquet"
                    )
                elif value.startswith("<r>") and value.endswith("</r>"):  # Or it would be taken for markup.
                    sheet.write_rich_string(number, place, value[:1], value[1:3], value[3:])
                elif value:
                    sheet.write_string(number, place, value)
        book.close()


# Each takes one batch or more, which share their columns.
TABLE_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], IO[bytes]], None]] = {
    "csv": partial(write_delimited, separator=","),
    "tsv": partial(write_delimited, separator="\t"),
    "xlsx": _write_workbook,
    "parquet": _write_parquet,
    "jsonl": _write_json_lines,
}
