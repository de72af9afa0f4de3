"""Finding the database of a file, or making it."""

import logging
import warnings
from contextlib import closing
from pathlib import Path

import polars as pl

from termkin.curation.review import database
from termkin.curation.review.history import IMPORT
from termkin.curation.review.importing import new_tables
from termkin.errors import InputError
from termkin.formats.mappings import MAPPING_SCHEMA, MappingFile, read_mapping_file
from termkin.formats.mappings.gold import IdColumnError
from termkin.formats.ontologies import load
from termkin.formats.tables import read_texts
from termkin.formats.tables.columns import ColumnError, column_key
from termkin.mapping.mapper import Mapper
from termkin.ontology import Ontology, Source
from termkin.storage import file_digest

log = logging.getLogger("termkin")

SUFFIX = ".review"


class OtherFileError(InputError):
    """The database's name is taken, by decisions on another file or by something else."""


def target_ontology(source: str) -> Ontology:
    """An ontology, or else the list of traits that `termkin compare` matched to."""
    try:
        return load(source)
    except ColumnError:
        from termkin.comparison import Traits

        return Traits.read(source).as_ontology()


def database_of(
    source: Path, path: Path | None, mapper: Mapper, subjects: Ontology | None, **choices: str | None
) -> Path:
    """`choices` are the user's `sheet`, `text_column` and `code_column`."""
    if database.is_database(source):
        return source
    if not source.is_file():
        raise InputError(f"{source}: {'this is not a file' if source.exists() else 'no such file'}")
    path = path or source.with_name(source.name + SUFFIX)
    about = {"name": source.name, "digest": file_digest(source)} | choices
    if not (path.exists() and _resumes(path, about, mapper.ontology)):
        file = _read(source, mapper.ontology, choices["text_column"], choices["sheet"])
        database.create(path, new_tables(file, about, mapper, subjects))
    return path


def _resumes(path: Path, about: dict[str, str | None], ontology: Ontology) -> bool:
    """Whether the database is this file's. Any other is replaced, but only if nobody has worked in it."""
    if not database.is_database(path):
        raise OtherFileError(f"{path}: this is not a review, and would be replaced; give another --database")
    with closing(database.Database(path)) as earlier, earlier.transaction(write=False):
        stored, actions = earlier.read("source").row(0, named=True), earlier.read("actions")
        ontologies = earlier.read("ontologies")
    changed = {
        key for key, value in about.items() if value and column_key(value) != column_key(stored[key] or "")
    }
    if (actions["kind"] == IMPORT).all():
        return not changed and sources_in(ontologies, "target") == ontology.sources
    if changed & {"digest", "sheet", "text_column"}:
        raise OtherFileError(
            f"{path} holds decisions on another version, sheet or column of {about['name']}. "
            f"Review {path} to go on with them, or give another --database to start anew"
        )
    return True


def sources_in(ontologies: pl.DataFrame, side: str) -> tuple[Source, ...]:
    return tuple(Source(*row) for row in ontologies.filter(side=side).drop("side").rows())


def _read(path: Path, ontology: Ontology, column: str | None, sheet: str | None) -> MappingFile:
    """A table in no mapping format is texts to map, unless a column holds this ontology's ids."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* without a text or an id")  # These rows are mapped here.
        try:
            file = read_mapping_file(path, column=column, sheet=sheet)
            if not file.is_plain or _holds_ids(file.lines["id"], ontology):
                return file
        except IdColumnError:
            pass
        texts = read_texts(path, column=column, sheet=sheet)
        for cells in texts.frame.drop(texts.column):
            if _holds_ids(cells.filter(~cells.str.contains(r"^\s*\d*\s*$")), ontology):
                log.info("%s: reading the term ids in the column %r", path, cells.name)
                return read_mapping_file(path, column=texts.column, id_column=cells.name, sheet=sheet)
    return MappingFile(pl.DataFrame(schema=MAPPING_SCHEMA), texts.frame, texts.column, is_plain=True)


def _holds_ids(cells: pl.Series, ontology: Ontology) -> bool:
    found = ontology.positions(cells.drop_nulls().head(500)) >= 0
    return bool(2 * found.sum() >= len(found) > 0)
