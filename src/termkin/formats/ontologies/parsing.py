"""Tells a file's format by its content, whatever it is called, and reads it."""

import logging
import re
from pathlib import Path

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import ANY_RATIO_BYTES, MEGABYTE, open_bytes
from termkin.formats.ontologies import obo, obograph, omop, owl, rdf, safe_xml, term_tables, triples, umls
from termkin.formats.ontologies.assembly import assemble, stated_source
from termkin.formats.ontologies.cache import Parsed
from termkin.formats.ontologies.normalising import normalise
from termkin.formats.ontologies.statements import Document, Filters, Problems
from termkin.ontology import Ontology, Source
from termkin.ontology.schema import Tables

log = logging.getLogger("termkin")

_COMMENTS = r"(?:\s++|#[^\n]*+)*+"
_SIGNS = {  # The first that matches decides.
    "html": r"(?is)\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(!doctype\s+html|html|head|body|title|h1)\b",
    "xml": r"\s*<(\?xml|!|[\w:.-]+\s+[\w:.-]+\s*=|[A-Z]\w*>)",
    "table": r"PK\x03\x04|PAR1|\s*\{[^\n]*\}\n+\{",  # Excel, Parquet and JSON Lines.
    "json": r"\s*\{",
    "functional": rf"{_COMMENTS}(Prefix|Ontology)\s*\(",
    "manchester": rf"{_COMMENTS}(Prefix|Ontology):\s",
    "turtle": rf"(?i){_COMMENTS}(@prefix|@base|(prefix\s+\S*:|base)\s*<|(<[^<>\s]*>|_:\S+)\s*(<|a\s))",
    "obo": r"(?mi)[\s\S]*?^[ \t]*+(format-version:|\[(Term|Typedef)\]\s*$)",
    "umls": r"\s*C[A-Z\d]\d+\|[A-Z]{3}\|",
    "omop": r"(?i)(?=[^\n]*\bconcept_id\b)(?=[^\n]*\bconcept_name\b)(?=[^\n]*\bstandard_concept\b)",
}
_REFUSALS = {
    "html": "this is a web page, not an ontology; the download may have failed",
    "manchester": "OWL's Manchester syntax is not read; save the ontology in any other syntax",
}


def parse(path: Path, others: dict[str, Path], filters: Filters) -> Parsed:
    log.info("Reading %s, which is quick from the next time on", path.name)
    try:
        return _with_hierarchy(*_assembled(path, others, filters))
    except InputError as error:
        if str(error).startswith(tuple(f"{file}:" for file in (path, *others.values()))):
            raise
        raise InputError(f"{path}: {error}") from error


def _assembled(path: Path, others: dict[str, Path], filters: Filters) -> tuple[Tables, Source, list[str]]:
    document = _read(path, others, filters)
    facts = normalise(document.statements, filters.language)
    faults, namespaces = document.problems.messages(), document.namespaces
    del document  # The largest thing in memory, and no longer needed.
    tables = assemble(facts, namespaces)
    if tables.terms.is_empty():
        raise InputError("no term passes the filters" if filters != Filters() else "holds no terms")
    if not tables.terms["label"].count():
        faults.append("none of its terms has a name")
    if not facts.of("imports").is_empty():
        faults.append("its imports are not followed; to have their terms, use a merged release")
    return tables, stated_source(facts), faults


def _with_hierarchy(tables: Tables, source: Source, faults: list[str]) -> Parsed:
    try:
        return Parsed(tables, Ontology(*tables, (source,), "").hierarchy, source, faults)
    except InputError as error:
        if source.name != umls.NAME:
            raise
        # Pooled, the hierarchies of UMLS's sources form cycles. Its names are of use without them.
        faults.append(f"left without is-a links, because {error}; choose fewer sources to have them")
    return _with_hierarchy(
        tables._replace(links=tables.links.filter(pl.col("relation") != "is_a")), source, faults
    )


def format_of(path: Path) -> str:
    with open_bytes(path) as stream:
        start = stream.read(MEGABYTE // 16)
    # Without its zero bytes and byte order mark, the ASCII in UTF-16 reads like any other.
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff").replace(b"\r", b"\n").decode("latin-1")
    return next((name for name, sign in _SIGNS.items() if re.match(sign, text)), "table")


def _read(path: Path, others: dict[str, Path], filters: Filters) -> Document:
    format = format_of(path)
    if format in _REFUSALS:
        raise InputError(_REFUSALS[format])
    if format == "table":
        return term_tables.read(path, others.get("edges"), filters)
    if "edges" in others:
        raise InputError("only a plain table of terms takes a table of edges")
    if vocabulary := {"umls": umls.read, "omop": omop.read}.get(format):
        _unpack_start(path)
        return vocabulary(path, others, filters)
    if filters.sources or filters.types:
        raise InputError("only UMLS, OMOP and term tables are filtered by source or type")
    readers = {"obo": obo.read, "json": obograph.read, "functional": owl.read_functional}
    document = (readers | {"turtle": _read_turtle, "xml": _read_xml})[format](path)
    tags = document.statements["language"].drop_nulls().unique().str.to_lowercase()
    if filters.language != "en" and not any(f"{tag}-".startswith(f"{filters.language}-") for tag in tags):
        document.problems.add([filters.language], "no name has this tag", unit="language")
    return document


def _unpack_start(path: Path) -> None:
    """Unpacking is far quicker than parsing, so this shows a bomb before a streaming reader toils on it."""
    with open_bytes(path) as stream:
        for _ in range(ANY_RATIO_BYTES // MEGABYTE + 1):
            stream.read(MEGABYTE)


def _read_turtle(path: Path) -> Document:
    problems = Problems()
    return Document(rdf.interpret(triples.from_turtle(path, problems)), problems)


def _read_xml(path: Path) -> Document:
    _unpack_start(path)
    elements = safe_xml.elements(path)
    root = next(elements)
    if root.tag == f"{triples.RDF}RDF":
        return Document(rdf.interpret(triples.from_xml(root, elements)))
    if (name := root.tag.rpartition("}")[2]) == "Ontology":
        return owl.read_xml(root, elements)
    raise InputError(f"this XML is neither RDF nor OWL: its root is <{name[:40]}>")
