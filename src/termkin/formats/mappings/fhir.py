"""FHIR ConceptMap, releases 4 and 5, as JSON."""

import json
from collections.abc import Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, Any

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import decode
from termkin.formats.mappings.export import TOOL, Export
from termkin.formats.mappings.lines import by_subject
from termkin.formats.naming import NAMESPACE, source_iri
from termkin.ontology import Source
from termkin.results import DECISION_SCHEMA, Relation, Status

_REJECTED = "rejected"
_COMMENT = f"{NAMESPACE}comment"  # An extension, for an element that has no target to hold one.
# R4 says what the target is, and R5 what the source is, so "narrower" changes sides.
_R4_CODES = {
    _REJECTED: "disjoint",
    Relation.EXACT: "equivalent",
    Relation.BROADER: "wider",
    Relation.NARROWER: "narrower",
}
_R5_CODES = {
    _REJECTED: "not-related-to",
    Relation.EXACT: "equivalent",
    Relation.BROADER: "source-is-narrower-than-target",
    Relation.NARROWER: "source-is-broader-than-target",
}
_MEANINGS = {code: str(meaning) for codes in (_R4_CODES, _R5_CODES) for meaning, code in codes.items()} | {
    "equal": "exact",
    "subsumes": "broader",
    "specializes": "narrower",
}
_COMMENTED = ("status", "confidence", "part", "reason", *DECISION_SCHEMA)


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
    for batch in export.lines(candidates=False, rejections=True):
        lines = batch.filter(in_group).with_columns(code).drop("iri", "matched_name", "matched_scope")
        for _, grouped in groupby(lines.iter_rows(named=True), itemgetter("subject")):
            terms = list(grouped)
            element = {"code": terms[0]["code"], "display": terms[0]["text"]}
            if release == 5 and terms[0]["id"] is None and (none := terms.pop(0))["status"] == Status.NONE:
                credit = {"extension": [{"url": _COMMENT, "valueString": _comment(none)}]}
                yield (
                    element | {"noMap": True} | (credit if none["reviewer"] else {})
                )  # It may have no target.
            if terms:
                yield element | {"target": [_target(term, release) for term in terms]}


def _target(term: dict[str, Any], release: int) -> dict[str, str]:
    if term["id"] is None:
        return {"equivalence": "unmatched", "comment": _comment(term)}
    meaning = _REJECTED if term["rejected"] else term["relation"]
    relation = (
        {"equivalence": _R4_CODES.get(meaning, "relatedto")}
        if release == 4
        else {"relationship": _R5_CODES.get(meaning, "related-to")}
    )
    display = {"display": term["label"]} if term["label"] else {}
    return {"code": term["id"], **display, **relation, "comment": _comment(term)}


def _comment(term: dict[str, Any]) -> str:
    return "; ".join(f"{field}: {term[field]}" for field in _COMMENTED if term[field] not in (None, ""))


def _no_map(element: dict[str, Any]) -> list[dict[str, str]]:
    own = [
        {"comment": each["valueString"]} for each in element.get("extension", ()) if each["url"] == _COMMENT
    ]
    return (own or [{}]) if element.get("noMap") else []


def read_fhir(data: bytes, name: str) -> pl.DataFrame:
    """A ConceptMap of either release."""
    try:
        concept_map = json.loads(decode(data, name))
        found = [
            (
                element["code"],
                element.get("display"),
                *map(target.get, ("code", "display", "comment")),
                _MEANINGS.get(target.get("equivalence") or target.get("relationship", "")),
            )
            for group in concept_map.get("group", ())
            for element in group["element"]
            for target in element.get("target") or _no_map(element)
        ]
        columns = dict.fromkeys(["subject_id", "text", "id", "label", "remark", "relation"], pl.String)
        lines = pl.DataFrame(found, columns, orient="row")
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        pl.exceptions.PolarsError,
    ) as error:
        raise InputError(f"{name}: this FHIR ConceptMap is cut short or malformed") from error
    if (kind := concept_map.get("resourceType")) != "ConceptMap":
        raise InputError(f"{name}: this is a {kind or 'JSON object'}; save the ConceptMap in it by itself")
    pattern = "".join(f"(?:(?:^|; ){field}: (?<{field}>.*?))?" for field in _COMMENTED)
    fields = lines["remark"].str.extract_groups(f"(?s)^{pattern}$").struct.unnest()
    return by_subject(lines.hstack(fields)).with_columns(
        rejected=pl.col("relation").eq_missing(_REJECTED),
        status=pl.col("status").fill_null(pl.when(pl.col("id").is_null()).then(pl.lit(Status.NONE.value))),
    )
