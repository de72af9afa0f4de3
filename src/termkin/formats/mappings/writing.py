"""One way out for mappings: the choice of format, and the checks on where they go."""

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import File
from termkin.formats.mappings.appended import appended_batches
from termkin.formats.mappings.export import Export
from termkin.formats.mappings.fhir import write_fhir
from termkin.formats.mappings.oaei import write_bioml, write_oaei
from termkin.formats.mappings.omop import omop_batches
from termkin.formats.mappings.sssom import write_sssom
from termkin.formats.mappings.text2term import text2term_batches
from termkin.formats.tables import require_column
from termkin.formats.tables.writing import TABLE_WRITERS, check_path, open_output, plain_name
from termkin.formats.tables.xlsx import check_sheet_size
from termkin.results import Mappings

_DOCUMENT_WRITERS: dict[str, Callable[[Export, IO[bytes]], None]] = {
    "sssom": write_sssom,
    "oaei": write_oaei,
    "bioml": write_bioml,
    "fhir-r4": partial(write_fhir, release=4),
    "fhir-r5": partial(write_fhir, release=5),
}
_LAYOUTS = ("omop", "text2term")  # Sets of columns, which any kind of table can hold.
_SUFFIXES = {".sssom.tsv": "sssom", ".bioml.tsv": "bioml", ".rdf": "oaei"} | {
    f".{kind}": kind for kind in TABLE_WRITERS
}

FORMATS = (*TABLE_WRITERS, *_DOCUMENT_WRITERS, *_LAYOUTS)


def check_output(
    output: Path | None, inputs: Iterable[File | None] = (), format: str | None = None, *, rows: int = 0
) -> None:
    """Refuse, before the work starts, an output that cannot be written or that would replace an input."""
    _, container = _choose_format(output, format)
    if container == "xlsx":
        check_sheet_size(rows)
    if output is not None:
        check_path(output, inputs)
    elif container in ("xlsx", "parquet") and sys.stdout.isatty():
        raise InputError(f"{container} is not text; name a file with -o")


def write_mappings(
    mappings: Mappings,
    output: File | None,
    *,
    table: pl.DataFrame | None = None,
    format: str | None = None,
    code_column: str | None = None,
    source_vocabulary: str = "termkin",
    vocabularies: Mapping[str, str] | None = None,
) -> None:
    """Write to `output`, or to standard output, in one of `FORMATS`: by default the suffix's, or else TSV.

    `table` is the user's table, with one row for each answer, and `code_column` holds their own codes.
    Only OMOP uses `source_vocabulary`, and `vocabularies`, which gives the `vocabulary_id` of each term id.
    """
    output = None if output is None else Path(output)
    layout, container = _choose_format(output, format)
    if table is not None and len(table) != len(mappings):
        raise InputError(f"the table has {len(table):,} rows and the mappings have {len(mappings):,}")
    export = Export(mappings, _codes(table, code_column, len(mappings)))
    with open_output(output) as file:
        if layout in _DOCUMENT_WRITERS:
            _DOCUMENT_WRITERS[layout](export, file)
        elif layout == "omop":
            TABLE_WRITERS[container](omop_batches(export, source_vocabulary, vocabularies or {}), file)
        elif layout == "text2term":
            TABLE_WRITERS[container](text2term_batches(export), file)
        else:
            TABLE_WRITERS[container](appended_batches(export, table), file)


def usual_suffix(format: str) -> str:
    _, container = _choose_format(None, format)
    return next((suffix for suffix, kind in _SUFFIXES.items() if kind == container), f".{container}.json")


def _choose_format(output: Path | None, format: str | None) -> tuple[str, str]:
    """What to write, and the kind of file to write it in."""
    name = plain_name(output) if output else ""
    implied = next((kind for suffix, kind in _SUFFIXES.items() if name.endswith(suffix)), None)
    layout = format.lower() if format else implied if output else "tsv"
    if layout is None:
        raise InputError(
            f"{output}: end the name with one of {', '.join(_SUFFIXES)}, "
            f"or give --format, which is one of {', '.join(FORMATS)}"
        )
    if layout not in FORMATS:
        raise InputError(f"there is no format {format!r}. The formats are {', '.join(FORMATS)}")
    if layout in _LAYOUTS and implied in (None, *TABLE_WRITERS):
        return layout, implied or "csv"
    if implied not in (None, layout) and not (implied == "tsv" and layout in ("sssom", "bioml")):
        raise InputError(f"{output}: the name says {implied} and the format is {layout}; change one of them")
    return layout, layout


def _codes(table: pl.DataFrame | None, column: str | None, rows: int) -> pl.Series:
    if column is None:
        return pl.repeat(None, rows, dtype=pl.String, eager=True)
    if table is None:
        raise InputError(f"there is no table to take the column {column!r} from")
    return (
        table[require_column(table, column, "the table")].cast(pl.String).str.strip_chars().replace("", None)
    )
