"""An ontology as the RDF/XML of an OBO release, for peers that read nothing else."""

from pathlib import Path
from xml.etree import ElementTree

from termkin import Ontology
from termkin.storage import atomic_write

NAMESPACES = {
    "xmlns:rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmlns:rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xmlns:owl": "http://www.w3.org/2002/07/owl#",
    "xmlns:obo": "http://purl.obolibrary.org/obo/",
    "xmlns:oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
}
SYNONYMS = {
    "exact": "oboInOwl:hasExactSynonym",
    "synonym": "oboInOwl:hasExactSynonym",
    "related": "oboInOwl:hasRelatedSynonym",
    "narrow": "oboInOwl:hasNarrowSynonym",
    "broad": "oboInOwl:hasBroadSynonym",
}
DEFINITION = "obo:IAO_0000115"
BOOLEAN = {"rdf:datatype": "http://www.w3.org/2001/XMLSchema#boolean"}


def write_rdf_xml(ontology: Ontology, path: Path) -> None:
    """Write labels, synonyms, definitions, parents and deprecation, and nothing that a mapper would skip."""
    add = ElementTree.SubElement
    root = ElementTree.Element("rdf:RDF", NAMESPACES)
    add(root, "owl:Ontology", {"rdf:about": f"https://example.org/{path.name}"})
    for tag in sorted({DEFINITION, *SYNONYMS.values()}):
        prefix, name = tag.split(":")
        add(root, "owl:AnnotationProperty", {"rdf:about": NAMESPACES[f"xmlns:{prefix}"] + name})
    iris = ontology.terms["iri"].to_list()
    classes = [add(root, "owl:Class", {"rdf:about": iri}) for iri in iris]
    for term, text, scope in ontology.names.select("term", "text", "scope").iter_rows():
        add(classes[term], SYNONYMS.get(scope, "rdfs:label")).text = text
    for child, _, parent in ontology.links.filter(relation="is_a").iter_rows():
        add(classes[child], "rdfs:subClassOf", {"rdf:resource": iris[parent]})
    for term, (definition, obsolete) in enumerate(ontology.terms.select("definition", "obsolete").rows()):
        if definition:
            add(classes[term], DEFINITION).text = definition
        if obsolete:
            add(classes[term], "owl:deprecated", BOOLEAN).text = "true"
    ElementTree.indent(root)
    with atomic_write(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)
