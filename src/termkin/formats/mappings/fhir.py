"""FHIR ConceptMap, releases 4 and 5, as JSON."""

import json
from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, Any

import polars as pl

from termkin.formats.mappings.export import NAMESPACE, TOOL, Export, source_iri
from termkin.ontology import Source
from termkin.results import Relation

# R4 says what the target is, and R5 what the source is, so "narrower" changes sides.
_R4_CODES = {Relation.EXACT: "equivalent", Relation.BROADER: "wider", Relation.NARROWER: "narrower"}
_R5_CODES = {
    Relation.EXACT: "equivalent",
    Relation.BROADER: "source-is-narrower-than-target",
    Relation.NARROWER: "source-is-broader-than-target",
}


def write_fhir(export: Export, file: IO[bytes], *, release: int) -> None:
    """One group for each ontology, written an element at a time."""
    description = f"Mapped to {export.releases} by {TOOL}."
    file.write(_json({"resourceType": "ConceptMap", "status": "draft", "description": description})[:-1])
    groups = 0
    for source in export.mappings.sources:
        elements = _elements(export, source, release)
        if (first := next(elements, None)) is None:
            continue  # FHIR allows no empty list.
        target = (
            {"target": source_iri(source), "targetVersion": source.release}
            if release == 4
            else {"target": f"{source_iri(source)}|{'%20'.join(source.release.split())}"}
        )
        file.write(b",\n" if groups else b', "group": [\n')
        file.write(_json({"source": f"{NAMESPACE}source", **target})[:-1] + b', "element": [')
        for number, element in enumerate(chain([first], elements)):
            file.write((b",\n  " if number else b"\n  ") + _json(element))
        file.write(b"\n]}")
        groups += 1
    file.write(b"\n]}\n" if groups else b"}\n")


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def _elements(export: Export, source: Source, release: int) -> Iterator[dict[str, Any]]:
    in_group = pl.col("ontology").fill_null(export.mappings.sources[0].name) == source.name
    code = pl.col("code").str.replace_all(r"\s+", " ").fill_null(pl.col("minted"))
    for batch in export.lines(candidates=False):
        lines = batch.filter(in_group).with_columns(code).drop("iri", "matched_name", "matched_scope")
        for _, grouped in groupby(lines.iter_rows(named=True), itemgetter("subject")):
            terms = list(grouped)
            element = {"code": terms[0]["code"], "display": terms[0]["text"]}
            if terms[0]["id"] is not None:
                yield element | {"target": [_target(term, release) for term in terms]}
            elif release == 4:
                yield element | {"target": [{"equivalence": "unmatched", "comment": _comment(terms[0])}]}
            else:
                yield element | {"noMap": True}


def _target(term: dict[str, Any], release: int) -> dict[str, str]:
    relation = (
        {"equivalence": _R4_CODES.get(term["relation"], "relatedto")}
        if release == 4
        else {"relationship": _R5_CODES.get(term["relation"], "related-to")}
    )
    display = {"display": term["label"]} if term["label"] else {}
    return {"code": term["id"], **display, **relation, "comment": _comment(term)}


def _comment(term: dict[str, Any]) -> str:
    fields = ("status", "confidence", "part", "reason")
    return "; ".join(f"{field}: {term[field]}" for field in fields if term[field] not in (None, ""))
