"""An ontology as the RDF/XML of an OBO release, which every matcher reads."""

import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from termkin.formats.files import NOT_IN_XML
from termkin.formats.naming import BARE_CODES, quoted, source_iri
from termkin.ontology import Ontology
from termkin.ontology.identifiers import OBO, iri_prefix
from termkin.storage import atomic_write

_NAMESPACES = {prefix: iri_prefix(prefix) for prefix in ("rdf", "rdfs", "owl", "oboInOwl")} | {
    "obo": OBO,
    "bioml": "http://oaei.ontologymatching.org/bio-ml/ann/",
}
_SYNONYMS = {"synonym": "oboInOwl:hasSynonym"} | {
    scope: f"oboInOwl:has{scope.title()}Synonym" for scope in ("exact", "related", "narrow", "broad")
}
_DEFINITION, _USE = "obo:IAO_0000115", "bioml:use_in_alignment"
_AXIOMS = {"is_a": "rdfs:subClassOf", "disjoint_with": "owl:disjointWith"}
_PART_OF = f"{OBO}BFO_0000050"
_BOOLEAN = {"rdf:datatype": "http://www.w3.org/2001/XMLSchema#boolean"}
_NOT_XML = re.compile(NOT_IN_XML)


def term_iris(ontology: Ontology) -> pl.Series:
    """A bare code has no IRI of its own, and gets a made-up one."""
    return ontology.terms["iri"].fill_null(BARE_CODES + quoted(ontology.terms["id"]))


def write_rdf_xml(ontology: Ontology, path: Path) -> None:
    """Write the classes' names, definitions, is-a, part-of, disjointness and flags, and no xref."""
    add = ElementTree.SubElement
    root = ElementTree.Element("rdf:RDF", {f"xmlns:{prefix}": iri for prefix, iri in _NAMESPACES.items()})
    add(root, "owl:Ontology", {"rdf:about": source_iri(ontology.sources[0])})
    for tag in (_DEFINITION, _USE, *_SYNONYMS.values()):
        prefix, name = tag.split(":")
        add(root, "owl:AnnotationProperty", {"rdf:about": _NAMESPACES[prefix] + name})
    add(root, "owl:ObjectProperty", {"rdf:about": _PART_OF})
    iris = term_iris(ontology).to_list()
    classes = [ElementTree.Element("owl:Class", {"rdf:about": iri}) for iri in iris]
    root.extend(
        element for element, kind in zip(classes, ontology.terms["kind"], strict=True) if kind == "class"
    )
    for term, text, scope in ontology.names.select("term", "text", "scope").iter_rows():
        add(classes[term], _SYNONYMS.get(scope, "rdfs:label")).text = _NOT_XML.sub(" ", text)
    for term, relation, other in ontology.links.iter_rows():
        if relation in _AXIOMS:
            add(classes[term], _AXIOMS[relation], {"rdf:resource": iris[other]})
        elif relation == "part_of":
            restriction = add(add(classes[term], "rdfs:subClassOf"), "owl:Restriction")
            add(restriction, "owl:onProperty", {"rdf:resource": _PART_OF})
            add(restriction, "owl:someValuesFrom", {"rdf:resource": iris[other]})
    for term, (definition, obsolete) in enumerate(ontology.terms.select("definition", "obsolete").rows()):
        if definition:
            add(classes[term], _DEFINITION).text = _NOT_XML.sub(" ", definition)
        if obsolete:
            add(classes[term], "owl:deprecated", _BOOLEAN).text = "true"
        if ontology.is_context[term]:
            add(classes[term], _USE, _BOOLEAN).text = "false"
    ElementTree.indent(root)
    with atomic_write(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)
