"""One way in for every kind of mapping file."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from termkin.formats.files import name_of, read_bytes
from termkin.formats.mappings import appended, fhir, gold, oaei, omop, sssom, text2term
from termkin.formats.mappings.file import MappingFile, Original
from termkin.formats.tables import find_column
from termkin.formats.tables.reading import parse_table

_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]|\xff\xfe<\0|\xfe\xff\0<")
_CONCEPT_MAP = re.compile(rb'"resourceType"\s*:\s*"ConceptMap"')
_READERS = {
    ("SrcEntity", "TgtEntity"): ("bioml", oaei.read_bioml),
    ("sourceName", "mappingStatus"): ("usagi", omop.read_usagi),
    ("source_code_description", "target_concept_id"): ("omop", omop.read_source_to_concept_map),
    ("Source Term", "Mapped Term IRI"): ("text2term", text2term.read_text2term),
    ("Source Term", "Mapped Term CURIE"): ("text2term", text2term.read_text2term),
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
    is a term. A line with a `reviewer` is one that the file marks as curated. In a table, the id
    stands in row `line` of `id_column`.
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
        file = MappingFile.of_subjects(oaei.read_oaei(data, name))
        return replace(file, original=Original(Path(path), data, "oaei"))
    if _CONCEPT_MAP.search(data):
        file = MappingFile.of_subjects(fhir.read_fhir(data, name))
        return replace(file, original=Original(Path(path), data, "fhir"))
    expected = [each for each in (column, id_column, "object_id", "SrcEntity", "term_id") if each]
    frame = parse_table(data, path, sheet=sheet, expected=expected)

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
    return replace(file, original=Original(Path(path), data, format, frame))
