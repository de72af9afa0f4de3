"""One table for annotations of either format."""

import re
from pathlib import Path

import polars as pl

from termkin.errors import InputError
from termkin.formats.annotations import nexml
from termkin.formats.annotations.expressions import Expression
from termkin.formats.files import MAX_TEXT_LENGTH, read_bytes
from termkin.formats.ontologies.companions import stem
from termkin.formats.tables import find_column
from termkin.formats.tables.columns import list_columns
from termkin.formats.tables.reading import parse_table

ROLES = ("entity", "quality", "related")

_COLUMNS = {
    "character": ["character_label", "character_description", "character", "text", "description", "trait"],
    "state": ["state_label", "state_description", "state"],
    "entity": ["entity_id", "entity", "term_id", "id"],
    "quality": ["quality_id", "quality"],
    "related": ["related_entity_id", "related_entity"],
    "study": ["study", "study_id", "publication"],
}


def read_annotations(path: Path) -> pl.DataFrame:
    """A row for each annotation: `study`, `text`, and the `ROLES` as expressions in one spelling, or null.

    A folder stands for its XML files. A file that names no study is one study.
    """
    files = [path]
    if path.is_dir():
        files = sorted(
            file for file in path.rglob("[!.]*") if {".xml", ".nexml"} & {*map(str.lower, file.suffixes)}
        )
    if not files:
        raise InputError(f"{path}: the folder holds no NeXML file")
    rows = pl.concat(map(_read, files))
    if rows.is_empty():
        raise InputError(f"{path}: no text in it has an annotation")
    return rows


def _read(path: Path) -> pl.DataFrame:
    data = read_bytes(path)
    if re.match(rb"[\s\0\xef\xbb\xbf\xfe\xff]*<", data):
        schema = dict.fromkeys(["character", "state", *ROLES], pl.String)
        rows = pl.DataFrame(list(nexml.statements(path)), schema, orient="row").with_columns(study=None)
    else:
        rows = _table(data, path)
    rows = rows.select(
        pl.all().cast(pl.String).str.replace_all(r"\s+", " ").str.strip_chars().replace("", None)
    )
    rows = rows.select(
        pl.col("study").fill_null(stem(path)),
        pl.concat_str("character", "state", separator=": ", ignore_nulls=True).alias("text"),
        *ROLES,
    ).filter(pl.col("text") != "", pl.any_horizontal(pl.col(ROLES).is_not_null()))
    if (rows["text"].str.len_chars() > MAX_TEXT_LENGTH).any():
        raise InputError(f"{path}: a text is past the limit of {MAX_TEXT_LENGTH:,} characters")
    written = pl.concat(rows.select(ROLES)).drop_nulls().unique(maintain_order=True)
    try:
        spelled = pl.Series([str(Expression.parse(each)) for each in written], dtype=pl.String)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return rows.with_columns(pl.col(ROLES).replace(written, spelled))


def _table(data: bytes, path: Path) -> pl.DataFrame:
    table = parse_table(data, path, expected=[name for names in _COLUMNS.values() for name in names])
    found = {role: find_column(table, names) for role, names in _COLUMNS.items()}
    if not found["entity"] or not (found["character"] or found["state"]):
        raise InputError(f'{path}: annotations need the columns "text" and "entity". {list_columns(table)}')
    return table.select(**{role: pl.col(name) if name else pl.lit(None) for role, name in found.items()})
