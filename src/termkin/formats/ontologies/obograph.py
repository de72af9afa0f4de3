"""OBO Graph JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from termkin.errors import InputError
from termkin.formats.files import read_text
from termkin.formats.ontologies.statements import Document, Problems, Statement, collect

_PROPERTY_KINDS = {"ANNOTATION": "other", "DATA": "data_property"}
_RELATIONS = {"subPropertyOf": "sub_property_of", "inverseOf": "inverse_of"}

# A subject, predicate, value and qualifier, which are yet to be checked to be text.
_Claim = tuple[Any, Any, Any, Any]


def read(path: Path) -> Document:
    try:
        document = json.loads(read_text(path), strict=False, parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: the JSON is cut short or damaged (line {error.lineno}: {error.msg})"
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: the JSON is nested too deeply") from error
    graphs = document.get("graphs", [document]) if isinstance(document, dict) else None
    if not isinstance(graphs, list) or not any(
        isinstance(graph, dict) and "nodes" in graph for graph in graphs
    ):
        raise InputError(f"{path}: this JSON is not an OBO Graph")
    problems = Problems()
    return Document(collect(_statements(graphs, problems)), problems)


def _statements(graphs: list[Any], problems: Problems) -> Iterator[Statement]:
    sections = {
        "nodes": _node,
        "edges": _edge,
        "logicalDefinitionAxioms": _definition,
        "equivalentNodesSets": _equivalents,
        "domainRangeAxioms": _domain_and_range,
    }
    for graph in (graph for graph in graphs if isinstance(graph, dict)):
        parts = [(name, read, graph.get(name)) for name, read in sections.items()]
        for name, read, items in [("graphs", _header, [graph]), *parts]:
            for number, item in enumerate(items if isinstance(items, list) else [], 1):
                try:
                    for subject, predicate, value, qualifier in read(item):
                        if value is not None:
                            "".join(
                                (subject, predicate, value, qualifier or "")
                            ).encode()  # Fails unless all is text.
                            yield subject, predicate, value, qualifier or None, None
                except (AttributeError, LookupError, TypeError, UnicodeError):
                    problems.add([number], "skipped what is malformed", unit=f"{name} entry")


def _header(graph: Any) -> Iterator[_Claim]:
    iri, meta = graph.get("id") or "_:ontology", graph.get("meta") or {}
    yield iri, "kind", "ontology", None
    yield iri, "release", meta.get("version"), None
    yield from _meta(iri, meta)


def _node(node: Any) -> Iterator[_Claim]:
    id, type = node["id"], node.get("type")
    if type == "PROPERTY":
        yield id, "kind", _PROPERTY_KINDS.get(node.get("propertyType"), "object_property"), None
    elif type or "#" not in id:  # Subsets and synonym types, as in go#goslim, come without a type.
        yield id, "kind", "other" if type == "INDIVIDUAL" else "class", None
    yield id, "label", node.get("lbl"), None
    yield from _meta(id, node.get("meta") or {})


def _meta(id: Any, meta: Any) -> Iterator[_Claim]:
    yield id, "obsolete", "true" if meta.get("deprecated") in (True, "true") else None, None
    yield id, "definition", (meta.get("definition") or {}).get("val"), None
    for synonym in meta.get("synonyms") or ():
        yield id, synonym.get("pred") or "synonym", synonym.get("val"), synonym.get("synonymType")
    for xref in meta.get("xrefs") or ():
        yield id, "xref", xref.get("val"), None
    for key, predicate in (("subsets", "subset"), ("comments", "comment")):
        for value in meta.get(key) or ():
            yield id, predicate, value, None
    for value in meta.get("basicPropertyValues") or ():
        yield id, value["pred"], value.get("val"), None


def _edge(edge: Any) -> Iterator[_Claim]:
    if edge["pred"] != "type":
        yield edge["sub"], "link", edge["obj"], _RELATIONS.get(edge["pred"], edge["pred"])


def _definition(axiom: Any) -> Iterator[_Claim]:
    for genus in axiom.get("genusIds") or ():
        yield axiom["definedClassId"], "link", genus, "is_a"
    for restriction in filter(None, axiom.get("restrictions") or ()):
        yield axiom["definedClassId"], "link", restriction["fillerId"], restriction["propertyId"]


def _equivalents(group: Any) -> Iterator[_Claim]:
    for other in group["nodeIds"][1:]:
        yield group["nodeIds"][0], "link", other, "equivalent_to"


def _domain_and_range(axiom: Any) -> Iterator[_Claim]:
    for end in ("domain", "range"):
        for id in axiom.get(f"{end}ClassIds") or ():
            yield axiom["predicateId"], "link", id, end
