"""The OMOP standardized vocabularies."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.files import open_bytes
from termkin.formats.ontologies.statements import Document, Filters, Problems, header, only, state
from termkin.formats.ontologies.streaming import kept_rows, pieces
from termkin.formats.tables import read_table, require_column

_ENGLISH = "4180186"
_ANNOTATIONS = ["vocabulary_id", "concept_class_id", "standard_concept"]


def read(path: Path, others: dict[str, Path], filters: Filters) -> Document:
    problems, files = Problems(), {"concept": path, **others}

    def rows(table: str, columns: str, *conditions: pl.Expr) -> pl.DataFrame:
        parts = _pieces(files[table], columns.split(), problems) if table in files else []
        return kept_rows(parts, columns, *conditions)

    language = _ENGLISH if filters.language == "en" else filters.language
    if not language.isdigit():
        raise InputError("give the language of an OMOP vocabulary as its concept id")
    concepts = rows(
        "concept",
        f"concept_id concept_name domain_id concept_code invalid_reason {' '.join(_ANNOTATIONS)}",
        only(col("vocabulary_id"), filters.sources),
        only(col("domain_id"), filters.types) | only(col("concept_class_id"), filters.types),
    )
    retired = col("invalid_reason") != ""
    if "S" in concepts["standard_concept"]:  # Where there are standard concepts, only they are valid targets.
        retired |= col("standard_concept") != "S"
    kept = concepts["concept_id"].implode()

    synonyms = rows(
        "concept_synonym",
        "concept_id concept_synonym_name language_concept_id",
        col("language_concept_id") == language,
    ).filter(col("concept_id").is_in(kept))
    edges = rows(
        "concept_relationship",
        "concept_id_1 concept_id_2 relationship_id invalid_reason",
        col("relationship_id").is_in(["Is a", "Maps to", "Concept replaced by"]),
        col("invalid_reason") == "",
        col("concept_id_1") != col("concept_id_2"),
    ).filter(col("concept_id_1").is_in(kept))
    is_a = edges.filter(col("concept_id_2").is_in(kept), relationship_id="Is a")
    onward = edges.filter(col("relationship_id") != "Is a")
    versions = rows("vocabulary", "vocabulary_id vocabulary_version", col("vocabulary_id") == "None")
    statements = [
        header("omop", next(iter(versions["vocabulary_version"]), None)),
        state(concepts, _id(), "kind", pl.lit("class")),
        state(concepts, _id(), "label", col("concept_name")),
        state(synonyms, _id(), "synonym", col("concept_synonym_name")),
        state(concepts.filter(retired), _id(), "obsolete", pl.lit("true")),
        state(concepts, _id(), "semantic_type", col("domain_id")),
        state(concepts, _id(), "xref", col("vocabulary_id") + ":" + col("concept_code")),
        *(state(concepts, _id(), key, col(key)) for key in _ANNOTATIONS),
        state(is_a, _id("concept_id_1"), "link", _id("concept_id_2"), "is_a"),
        state(onward, _id("concept_id_1"), "replaced_by", _id("concept_id_2")),
    ]
    return Document(pl.concat(statements), problems)


def _id(column: str = "concept_id") -> pl.Expr:
    return "OMOP:" + col(column)


def _pieces(path: Path, needed: list[str], problems: Problems) -> Iterator[pl.LazyFrame]:
    """A download is tab-separated and unquoted. A table saved in any other way is read whole."""
    with open_bytes(path) as stream:
        names = stream.readline(10_000).decode("utf-8-sig", "replace").rstrip("\r\n").lower().split("\t")
    if set(needed) <= set(names) and len(set(names)) == len(names) and all(map(str.isidentifier, names)):
        yield from pieces(path, names, problems, separator="\t", skip=1)
    else:
        table = read_table(path, expected=needed)
        columns = [table[require_column(table, name, path)].alias(name) for name in needed]
        yield pl.LazyFrame(columns).fill_null("")
