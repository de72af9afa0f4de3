"""The OAEI's two formats: Alignment RDF, and Bio-ML's table."""

import io
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import MAX_NESTING, NOT_IN_XML
from termkin.formats.mappings.export import TOOL, Export, subject_ids
from termkin.formats.mappings.lines import by_subject, pick, rank_by, translate, word
from termkin.formats.naming import BARE_CODES, NAMESPACE, quoted, source_iri
from termkin.formats.tables.writing import write_delimited
from termkin.results import DECISION_SCHEMA, Relation, Status

_SYMBOLS = {Relation.EXACT.value: "=", Relation.BROADER.value: "<", Relation.NARROWER.value: ">"}
_UNKNOWN, _INCOMPATIBLE = "?", "%"
_OWN_FIELDS = ("text", "part", "label", "status", "score", *DECISION_SCHEMA)
_NONE_FITS = "noneFits"
_FIELDS = {"entity1": "subject_id", "subject": "subject_id", "entity2": "id", "measure": "confidence"} | {
    field: field for field in ("relation", "subject_source", *_OWN_FIELDS)
}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
_INDIRECT = "    <termkin:indirect>true</termkin:indirect>\n"
_OPENING = f"""<?xml version="1.0" encoding="utf-8"?>
<rdf:RDF xmlns="http://knowledgeweb.semanticweb.org/heterogeneity/alignment#"
  xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:termkin="{NAMESPACE}">
<Alignment>
  <xml>yes</xml>
  <level>0</level>
  <type>??</type>
  <method>{TOOL}</method>
"""


def write_oaei(export: Export, file: IO[bytes]) -> None:
    def write(frame: pl.DataFrame, *parts: pl.Expr) -> None:
        file.write(frame.select(pl.concat_str(parts, ignore_nulls=True).str.join("")).item().encode())

    file.write(_OPENING.encode())
    sources = export.mappings.sources
    ends = ["onto2"] if export.mappings.subjects is None else ["onto1", "onto2"] * (len(sources) == 2)
    for tag, source in zip(ends, sources, strict=False):
        about = pl.DataFrame({"iri": source_iri(source)})
        write(about, pl.format(f'  <{tag}><Ontology rdf:about="{{}}"/></{tag}>\n', _escaped("iri")))
    releases = pl.DataFrame({"release": export.releases})
    write(releases, pl.format("  <termkin:release>{}</termkin:release>\n", _escaped("release")))
    own = [f"    <termkin:{field}>" + _escaped(field) + f"</termkin:{field}>\n" for field in _OWN_FIELDS]
    symbol = translate(pl.col("relation"), _SYMBOLS).fill_null(_UNKNOWN)
    for lines in _with_iris(export, rejections=True):
        lines = lines.with_columns(relation=pl.when("rejected").then(pl.lit(_INCOMPATIBLE)).otherwise(symbol))
        # A cell needs two terms, so a person's "none fits" stands beside the cells.
        write(
            lines.filter(pl.col("id").is_null(), pl.col("reviewer").is_not_null()),
            pl.lit(f'  <termkin:{_NONE_FITS} rdf:parseType="Resource">\n'),
            pl.format('    <termkin:subject rdf:resource="{}"/>\n', _escaped("subject")),
            *own,
            pl.lit(f"  </termkin:{_NONE_FITS}>\n"),
        )
        write(
            lines.drop_nulls("id"),
            pl.format('  <map><Cell>\n    <entity1 rdf:resource="{}"/>\n', _escaped("subject")),
            pl.format('    <entity2 rdf:resource="{}"/>\n', _escaped("iri")),
            pl.format("    <relation>{}</relation>\n", _escaped("relation")),
            '    <measure rdf:datatype="http://www.w3.org/2001/XMLSchema#float">'
            + _escaped("confidence")
            + "</measure>\n",
            *own,
            *([pl.when("indirect").then(pl.lit(_INDIRECT))] if "indirect" in lines.columns else []),
            pl.lit("  </Cell></map>\n"),
        )
    file.write(b"</Alignment>\n</rdf:RDF>\n")


def write_bioml(export: Export, file: IO[bytes]) -> None:
    score = pl.coalesce("confidence", "score")
    batches = (
        lines.drop_nulls("id").select(SrcEntity="subject", TgtEntity="iri", Score=score)
        for lines in _with_iris(export, rejections=False)
    )
    write_delimited(batches, file, "\t")


def _with_iris(export: Export, *, rejections: bool) -> Iterator[pl.DataFrame]:
    """The chosen terms. Where the `subject` or the term has no IRI, one is made up."""
    for lines in export.lines(candidates=False, rejections=rejections):
        yield lines.with_columns(
            subject=NAMESPACE + subject_ids(lines)
            if export.mappings.subjects is None
            else pl.col("subject_iri").fill_null(BARE_CODES + quoted(lines["subject_id"])),
            iri=pl.col("iri").fill_null(BARE_CODES + quoted(lines["id"])),
        )


def _escaped(column: str) -> pl.Expr:
    allowed = pl.col(column).cast(pl.String).str.replace_all(NOT_IN_XML, " ")
    return allowed.str.replace_many(_ESCAPES)


def read_oaei(data: bytes, name: str) -> pl.DataFrame:
    try:
        lines = pl.DataFrame(list(_cells(data, name)), schema=dict.fromkeys(_FIELDS.values(), pl.String))
    except InputError:
        raise
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{name}: cannot be read as XML: {error}") from error
    return _ranked(
        lines.filter(pl.col("id").is_not_null() | (word("status") == Status.NONE.value)), "confidence"
    )


def read_bioml(frame: pl.DataFrame) -> pl.DataFrame:
    lines = pick(
        frame,
        subject_id="SrcEntity",
        id="TgtEntity",
        score="Score",
        relation="Relation",
        text=(),
        subject_source=(),
    )
    return _ranked(lines.drop_nulls("id"), "score")


def _ranked(lines: pl.DataFrame, merit: str) -> pl.DataFrame:
    lines = by_subject(lines.drop_nulls("subject_id"))
    is_term = ~pl.col("subject_id").str.contains(rf"^\s*{NAMESPACE}(text|code):")
    lines = lines.with_columns(
        subject_source=pl.when(is_term).then(pl.col("subject_source").fill_null("source"))
    )
    return lines.with_columns(rejected=word("relation").eq_missing(_INCOMPATIBLE)).with_columns(
        rank=rank_by(merit)
    )


def _cells(data: bytes, name: str) -> Iterator[dict[str, str | None]]:
    """Read by local name, since files differ in their namespace. The parser loads no outside entity."""
    depth, is_alignment, source = 0, False, None
    for event, element in ElementTree.iterparse(io.BytesIO(data), ("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > MAX_NESTING:
            raise InputError(f"{name}: nested past the limit of {MAX_NESTING} levels")
        is_alignment |= _local(element.tag) == "Alignment"
        if event == "end" and _local(element.tag) == "onto1":
            source = (_value(element) or "").strip() or None
        if event == "end" and _local(element.tag) in ("Cell", _NONE_FITS):
            cell = {
                _FIELDS[_local(part.tag)]: _value(part) for part in element if _local(part.tag) in _FIELDS
            }
            yield cell | {"subject_source": source}
            element.clear()
    if not is_alignment:
        raise InputError(f"{name}: this is a web page or XML, but not an OAEI alignment")


def _value(element: ElementTree.Element) -> str | None:
    attributes = (pair for inner in element.iter() for pair in inner.attrib.items())
    return next((value for key, value in attributes if _local(key) in ("resource", "about")), element.text)


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]
