"""Files that name their own columns, Parquet and JSON Lines, to frames of text."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MAX_NESTING, check_unpacked
from termkin.formats.tables.columns import distinct_names
from termkin.formats.tables.layout import LIST_COLUMN, check_size

_SILENCING = Lock()


def parquet_frame(data: bytes, name: str) -> pl.DataFrame:
    """A batch at a time, as a small file may hold any amount of text."""
    batches, size = list[pl.DataFrame](), 0

    def keep(batch: pl.DataFrame) -> None:
        nonlocal size
        size += sum(map(_size, batch))
        check_unpacked(size, name)
        batches.append(batch)

    try:
        with _no_panic_reports():
            scan = pl.scan_parquet(data)
            check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()), name)
            scan.sink_batches(keep)
        columns = {cells.name: _as_text(cells) for cells in pl.concat(batches or [scan.collect()])}
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, RecursionError) as error:
        raise InputError(f"{name}: the Parquet file is cut short or damaged") from error
    return _frame(columns, name)


def _size(cells: pl.Series) -> int:
    """In bytes. Cells that share one text each count it, which `estimated_size` does not do."""
    if cells.dtype == pl.Struct:
        return sum(map(_size, cells.struct.unnest()))
    if cells.dtype.is_nested():
        return _size(cells.explode())
    if cells.dtype in (pl.Categorical, pl.Enum):
        return int(cells.cat.len_bytes().cast(pl.Int64).sum())
    if cells.dtype in (pl.String, pl.Binary):
        return int(cells.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return int(cells.estimated_size())


@contextmanager
def _no_panic_reports() -> Iterator[None]:
    """On some damaged files, Polars prints a Rust panic to standard error before it raises."""
    with _SILENCING, Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as kept:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


def json_frame(text: str, name: str) -> pl.DataFrame:
    """One record a line, or one array of records. Numbers keep their spelling."""
    decoder = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)
    is_array = text.lstrip().startswith("[")
    columns: dict[str, list[str | None]] = {}
    height = 0
    for number, line in enumerate([text] if is_array else text.split("\n")):
        try:
            records = decoder.decode(line) if is_array else [decoder.decode(line)] if line.strip() else []
            for record in records:
                for key, value in (record if isinstance(record, dict) else {LIST_COLUMN: record}).items():
                    cells = columns.setdefault(key, [])
                    cells += [None] * (height - len(cells))
                    cells.append(value if value is None or type(value) is str else _json_text(value))
                height += 1
                check_size(height, len(columns), name)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}: line {number + error.lineno} is not JSON: {error.msg}") from error
        except RecursionError as error:
            raise InputError(
                f"{name}: line {number + 1} is nested past the limit of {MAX_NESTING} levels"
            ) from error
    try:
        padded = {key: cells + [None] * (height - len(cells)) for key, cells in columns.items()}
        return _frame({key: pl.Series(cells, dtype=pl.String) for key, cells in padded.items()}, name)
    except UnicodeEncodeError as error:
        raise InputError(f"{name}: a \\u escape is half of a character") from error


class _Number(str):
    """A JSON number, as it was written."""


def _json_text(value: Any, depth: int = 1) -> str:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        pairs = (f"{_json_text(key)}: {_json_text(item, depth + 1)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_json_text(item, depth + 1) for item in value) + "]"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False, default=str)


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        values = [None if value is None else _json_text(value) for value in cells.to_list()]
        return pl.Series(cells.name, values, dtype=pl.String)
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)


def _frame(columns: dict[str, pl.Series], name: str) -> pl.DataFrame:
    if not columns:
        raise InputError(f"{name}: there are no rows")
    named = zip(distinct_names(columns), columns.values(), strict=True)
    return pl.DataFrame([cells.replace("", None).alias(title) for title, cells in named])
