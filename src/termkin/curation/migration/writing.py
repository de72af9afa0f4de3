"""Writing a migrated file in the format that it came in."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from termkin.curation.migration.documents import migrated_fhir, migrated_oaei
from termkin.curation.migration.sssom import Header
from termkin.curation.migration.tables import migrated_table
from termkin.errors import TermkinWarning
from termkin.formats.files import File
from termkin.formats.mappings import check_output
from termkin.formats.mappings.file import Original
from termkin.formats.tables.writing import TABLE_WRITERS, check_path, open_output, plain_name
from termkin.ontology import Ontology

_DOCUMENTS = {"oaei": migrated_oaei, "fhir": migrated_fhir}
_SUFFIXES = {"oaei": (".rdf", ".xml"), "fhir": (".json",), "sssom": (".sssom.tsv",), "bioml": (".bioml.tsv",)}


def check_migration_output(
    original: Original, output: Path | None, format: str | None, inputs: Iterable[File | None] = ()
) -> str | None:
    """Refuse what `check_output` would. Returns the kind of file to write, or None for another format."""
    name, format = plain_name(output) if output else "", format and format.lower()
    implied = next((kind for kind, suffixes in _SUFFIXES.items() if name.endswith(suffixes)), None)
    inputs = [original.path, *inputs]
    if original.frame is None and ((format or implied) == original.format or not (format or name)):
        if output:
            check_path(output, inputs)
        return original.format
    check_output(output, inputs, format, rows=0 if original.frame is None else len(original.frame))
    if original.frame is None:
        return None
    if format in TABLE_WRITERS:
        return format
    container = Path(name).suffix[1:] if name else "tsv"
    return (
        container if (format or implied) in (None, original.format) and container in TABLE_WRITERS else None
    )


def write_in_place(
    original: Original, targets: pl.DataFrame, new: Ontology, output: Path | None, container: str
) -> None:
    with open_output(output) as stream:
        if original.frame is None:
            stream.write(_DOCUMENTS[original.format](original.data, targets, new))
            return
        if original.format == "sssom" and container == "tsv":
            header = Header(original.data, original.path)
            moved = targets.filter("followed").select("new_id", "new_iri").unique(maintain_order=True)
            curies = {id: header.curie(id, iri) for id, iri in moved.rows()}
            targets = targets.with_columns(spelled=pl.col("new_id").replace(curies))
            if len(new.sources) == 1:
                header.set_release(new.sources[0].release)
            stream.write(str(header).encode())
        elif original.format == "sssom":
            warnings.warn(f"{output}: only .tsv has room for the SSSOM header", TermkinWarning, stacklevel=3)
        TABLE_WRITERS[container]([migrated_table(original.format, original.frame, targets, new)], stream)
