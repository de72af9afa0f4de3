"""Frames to table files, a batch at a time, so that memory does not grow with the rows."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from gzip import GzipFile
from pathlib import Path
from typing import IO

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import STANDARD_INPUT, File
from termkin.formats.ontologies import companions
from termkin.formats.tables import formulas
from termkin.formats.tables.xlsx import write_workbook
from termkin.storage import atomic_write


def check_path(output: Path, inputs: Iterable[File | None]) -> None:
    """Refuse, before the work starts, a file that cannot be written or that would replace an input."""
    if output.exists() and not output.is_file():
        raise InputError(f"{output}: this is a folder or a device; name a file to write")
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{output}: cannot write in {folder}")
    if output.exists() and any(_holds(source, output) for source in inputs if source):
        raise InputError(f"{output}: the output would replace an input; choose another name")


def _holds(source: File, output: Path) -> bool:
    """Whether the output is the input under any name, a table that is read with it, or in its folder."""
    path = Path(source)
    try:
        status = os.fstat(sys.stdin.fileno()) if str(source) == STANDARD_INPUT else path.expanduser().stat()
    except (OSError, ValueError, RuntimeError):  # An ontology's name or URL.
        return False
    is_same = any(os.path.samestat(status, place.stat()) for place in (output, output.resolve().parent))
    return is_same or any(map(output.samefile, companions.beside(path.expanduser()).values()))


def plain_name(output: Path) -> str:
    """In lower case, and without the `.gz` that any output may end with."""
    return output.name.lower().removesuffix(".gz")


@contextmanager
def open_output(output: Path | None) -> Iterator[IO[bytes]]:
    """A file that replaces `output`, or goes to standard output, only if the block succeeds."""
    if output is not None and output.suffix.lower() != ".gz":
        with atomic_write(output) as draft, draft.open("wb") as file:
            yield file
        return
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        if output is None:
            sys.stdout.flush()
            shutil.copyfileobj(spool, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            return
        with (
            atomic_write(output) as draft,
            draft.open("wb") as file,
            GzipFile("", "wb", 6, file, 0) as packed,
        ):
            shutil.copyfileobj(spool, packed)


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


# Each takes one batch or more, which share their columns.
TABLE_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], IO[bytes]], None]] = {
    "csv": partial(write_delimited, separator=","),
    "tsv": partial(write_delimited, separator="\t"),
    "xlsx": write_workbook,
    "parquet": _write_parquet,
    "jsonl": _write_json_lines,
}
