"""One way in for every kind of mapping file."""

import re
from pathlib import Path

import polars as pl

from termkin.formats.files import name_of, read_bytes
from termkin.formats.mappings import appended, fhir, gold, oaei, omop, sssom, text2term
from termkin.formats.mappings.file import MappingFile
from termkin.formats.tables import find_column
from termkin.formats.tables.reading import parse_table

_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]|\xff\xfe<\0|\xfe\xff\0<")
_CONCEPT_MAP = re.compile(rb'"resourceType"\s*:\s*"ConceptMap"')
_READERS = {
    ("SrcEntity", "TgtEntity"): oaei.read_bioml,
    ("sourceName", "mappingStatus"): omop.read_usagi,
    ("source_code_description", "target_concept_id"): omop.read_source_to_concept_map,
    ("Source Term", "Mapped Term IRI"): text2term.read_text2term,
    ("Source Term", "Mapped Term CURIE"): text2term.read_text2term,
}
_SSSOM_COLUMNS = ("predicate_id", "object_id")


def read_mappings(
    path: Path | str, *, column: str | None = None, id_column: str | None = None, sheet: str | None = None
) -> pl.DataFrame:
    """Read SSSOM, OAEI RDF, Bio-ML, Usagi, OMOP, FHIR, text2term, termkin's tables or texts and ids.

    The result has `MAPPING_SCHEMA`: one line for each text and term, in the file's order. A null `id` says
    that none fits. `chosen` is false for runner-up candidates and for `rejected` terms. `row` counts the
    table's rows, or the file's subjects, from 0. `column` names the texts where the format does not, and
    `id_column` reads any table as a plain one.

    `iri` and `subject_iri` are there if the file gives or declares them, and `subject_source` if the subject
    is a term. A line with a `reviewer` is one that the file marks as curated.
    """
    return read_mapping_file(path, column=column, id_column=id_column, sheet=sheet).lines


def read_mapping_file(
    path: Path | str, *, column: str | None = None, id_column: str | None = None, sheet: str | None = None
) -> MappingFile:
    """The lines of `read_mappings`, together with the user's own columns."""
    return parse_mappings(read_bytes(path), path, column=column, id_column=id_column, sheet=sheet)


def parse_mappings(
    data: bytes, path: Path | str, *, column: str | None, id_column: str | None = None, sheet: str | None
) -> MappingFile:
    name = name_of(path)
    if _XML.match(data):
        return MappingFile.of_subjects(oaei.read_oaei(data, name))
    if _CONCEPT_MAP.search(data):
        return MappingFile.of_subjects(fhir.read_fhir(data, name))
    expected = [each for each in (column, id_column, "object_id", "SrcEntity", "term_id") if each]
    frame = parse_table(data, path, sheet=sheet, expected=expected)

    def has(columns: tuple[str, ...]) -> bool:
        return not id_column and all(find_column(frame, each) for each in columns)

    if not id_column and (prefix := appended.answer_prefix(frame)) is not None:
        file = appended.read_appended(frame, prefix, column, name)
    elif has(_SSSOM_COLUMNS) and find_column(frame, ["subject_id", "subject_label"]):
        file = MappingFile.of_subjects(sssom.read_sssom(frame, data), frame)
    elif reader := next((reader for columns, reader in _READERS.items() if has(columns)), None):
        file = MappingFile.of_subjects(reader(frame), frame)
    else:
        file = gold.read_gold(frame, column, id_column, name)
    if file.lines.is_empty() and not frame.is_empty():
        raise gold.NoIdsError(f"{name}: no row holds a mapping")
    return file
