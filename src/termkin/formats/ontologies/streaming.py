"""Unquoted tables that are too large to read whole: each piece is filtered as it arrives."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl
from polars import col

from termkin.formats.files import MEGABYTE, open_bytes
from termkin.formats.ontologies.statements import Problems

_PIECE_BYTES = 2 * MEGABYTE


def pieces(
    path: Path, names: Sequence[str], problems: Problems, *, separator: str, ending: str = "", skip: int = 0
) -> Iterator[pl.LazyFrame]:
    """The rows after the first `skip` lines. `ending` closes each line, and opens no further field."""
    line, cells = 1 + skip, col("cells").list
    columns = [cells.get(place).alias(name) for place, name in enumerate(names)]
    fields = col("text").str.strip_chars_end(" \r").str.strip_suffix(ending).str.split(separator)
    with open_bytes(path) as stream:
        for _ in range(skip):
            stream.readline()
        while piece := stream.read(_PIECE_BYTES) + stream.readline(_PIECE_BYTES):
            text = piece.decode("utf-8-sig", "replace").removesuffix("\n")
            lines = (
                pl.Series("text", [text]).str.split("\n").explode().to_frame().with_row_index("line", line)
            )
            rows = lines.filter(col("text").str.contains(r"\S")).select("line", cells=fields)
            sound = cells.len() == len(names)
            cause = f"skipped, as it does not have {len(names)} fields"
            problems.add(rows.filter(~sound)["line"], cause, unit=f"{path.name} line")
            yield rows.filter(sound).lazy().select(columns)
            line += len(lines)


def kept_rows(parts: Iterable[pl.LazyFrame], columns: str, *conditions: pl.Expr) -> pl.DataFrame:
    """The named columns of the rows that meet the conditions."""
    frames = [pl.DataFrame(schema=dict.fromkeys(columns.split(), pl.String))]
    for part in parts:
        kept = part.filter(True, *conditions).select(columns.split()).unique(maintain_order=True).collect()
        # A cell is a view that keeps its whole piece in memory until it is copied.
        frames.append(kept.select(pl.all() + ""))
    return pl.concat(frames)
