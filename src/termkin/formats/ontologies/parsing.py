"""Tells a file's format by its content, and reads it."""

import logging
import re
from pathlib import Path

from termkin.errors import InputError
from termkin.formats.files import open_bytes
from termkin.formats.ontologies import obo
from termkin.formats.ontologies.assembly import assemble
from termkin.formats.ontologies.statements import Document, Filters
from termkin.ontology import Hierarchy, Ontology, Source
from termkin.ontology.schema import Tables

log = logging.getLogger("termkin")


def parse(
    path: Path, others: dict[str, Path], filters: Filters
) -> tuple[Tables, Hierarchy, Source, list[str]]:
    with open_bytes(path) as stream:
        head = stream.read(1 << 16)
    if re.search(rb"(?m)^(format-version:|\[Term\])", head):
        document = obo.read(path)
    else:
        from termkin.formats.ontologies import term_tables

        document = term_tables.read(path, others.get("edges"), filters)
    try:
        tables, source = assemble(document, filters.language or "en")
        hierarchy = Ontology(*tables, (source,), "").hierarchy
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return tables, hierarchy, source, document.problems.messages()
