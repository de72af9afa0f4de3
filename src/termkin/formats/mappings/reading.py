"""One way in for every kind of mapping file."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import polars as pl

from termkin.formats.files import File, name_of, read_bytes
from termkin.formats.mappings import appended, fhir, gold, oaei, omop, sssom, text2term
from termkin.formats.mappings.file import MappingFile, Original
from termkin.formats.tables import find_column
from termkin.formats.tables.reading import parse_table

_DOCUMENT_SIGNS = {
    "oaei": re.compile(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]|\xff\xfe<\0|\xfe\xff\0<").match,
    "fhir": re.compile(rb'"resourceType"\s*:\s*"ConceptMap"').search,
}
_READERS = {
    ("SrcEntity", "TgtEntity"): ("bioml", oaei.read_bioml),
    ("sourceName", "mappingStatus"): ("usagi", omop.read_usagi),
    ("source_code_description", "target_concept_id"): ("omop", omop.read_source_to_concept_map),
    ("Source Term", "Mapped Term IRI"): ("text2term", text2term.read_text2term),
    ("Source Term", "Mapped Term CURIE"): ("text2term", text2term.read_text2term),
}
_SSSOM_COLUMNS = ("predicate_id", "object_id")


def read_mappings(
    path: File, *, column: str | None = None, id_column: str | None = None, sheet: str | None = None
) -> pl.DataFrame:
    """Read SSSOM, OAEI RDF, Bio-ML, Usagi, OMOP, FHIR, text2term, termkin's tables or texts and ids.

    The result has `MAPPING_SCHEMA`: one line for each text and term, in the file's order. A null `id` says
    that none fits. `chosen` is false for runner-up candidates and for `rejected` terms. `row` counts the
    table's rows, or the file's subjects, from 0. `column` names the texts where the format does not, and
    `id_column` reads any table as a plain one.

    `iri` and `subject_iri` are there if the file gives or declares them, and `subject_source` if the subject
    is a term. A line with a `reviewer` is one that the file marks as curated. In a table, the id
    stands in row `line` of `id_column`.
    """
    return read_mapping_file(path, column=column, id_column=id_column, sheet=sheet).lines


def read_mapping_file(
    path: File, *, column: str | None = None, id_column: str | None = None, sheet: str | None = None
) -> MappingFile:
    """The lines of `read_mappings`, together with the user's own columns."""
    return mappings_in(read_original(path, [column, id_column], sheet), column, id_column)


def read_original(path: File, columns: Iterable[str | None], sheet: str | None = None) -> Original:
    """Which `format` a table is in is yet to be told. `columns` help to find its header."""
    data = read_bytes(path)
    if format := next((format for format, sign in _DOCUMENT_SIGNS.items() if sign(data)), None):
        return Original(Path(path), data, format)
    expected = [*filter(None, columns), "object_id", "SrcEntity", "term_id"]
    return Original(Path(path), data, "table", parse_table(data, path, sheet=sheet, expected=expected))


def mappings_in(original: Original, column: str | None, id_column: str | None) -> MappingFile:
    name, data = name_of(original.path), original.data
    if (frame := original.frame) is None:
        read = oaei.read_oaei if original.format == "oaei" else fhir.read_fhir
        return replace(MappingFile.of_subjects(read(data, name)), original=original)

    def has(columns: tuple[str, ...]) -> bool:
        return not id_column and all(find_column(frame, each) for each in columns)

    if not id_column and (prefix := appended.answer_prefix(frame)) is not None:
        format, file = "appended", appended.read_appended(frame, prefix, column, name)
    elif has(_SSSOM_COLUMNS) and find_column(frame, ["subject_id", "subject_label"]):
        format, file = "sssom", MappingFile.of_subjects(sssom.read_sssom(frame, data), frame)
    elif known := next((known for columns, known in _READERS.items() if has(columns)), None):
        format, reader = known
        file = MappingFile.of_subjects(reader(frame), frame)
    else:
        format, file = "plain", gold.read_gold(frame, column, id_column, name)
    if file.lines.is_empty() and not frame.is_empty():
        raise gold.IdColumnError(f"{name}: no row holds a mapping")
    return replace(file, original=replace(original, format=format))
