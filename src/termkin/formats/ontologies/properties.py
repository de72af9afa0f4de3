"""What the properties of OBO, OWL, SKOS and the large thesauri mean."""

import re

from termkin.ontology.identifiers import curie

# Keyed by `short_name`, since every old edition of an ontology has these under a namespace of its own.
_PROPERTIES = {
    "preferred_label": "prefLabel P108 Preferred_Name",
    "label": "label literalForm",
    "exact": "hasExactSynonym",
    "synonym": "synonym synonyms hasSynonym altLabel alternative_term alternativeLabel alternateName "
    "IAO:0000118 IAO:0000111 OBI:9991118 P90 FULL_SYN",
    "related": "hasRelatedSynonym hiddenLabel",
    "narrow": "hasNarrowSynonym",
    "broad": "hasBroadSynonym",
    "definition": "definition hasDefinition IAO:0000115 P97",
    "obsolete": "deprecated is_obsolete",
    "replaced_by": "IAO:0100001 isReplacedBy replacedBy",
    "consider": "consider use_term",
    "alt_id": "hasAlternativeId",
    "xref": "hasDbXref",
    "subset": "inSubset",
    "namespace": "hasOBONamespace",
    "semantic_type": "P106 Semantic_Type hasSTY",
    "release": "versionInfo versionIRI data-version",
}
_MEANINGS = {name.lower(): meaning for meaning, names in _PROPERTIES.items() for name in names.split()}
_SYNONYM_TYPES = {
    "OMO:0003000": "abbreviation",
    "OMO:0003003": "layperson",
    "OMO:0003004": "plural_form",
    "OMO:0003005": "uk_spelling",
}
_PART_OF = re.compile(r"BFO:0000050|NCIT:R82|(undefined_|anatomic_structure_is_physical_)?part_?of", re.I)


def fragment(identifier: str) -> str:
    """What follows the namespace of an IRI or the prefix of a CURIE."""
    return re.split("[/#:]", identifier.rstrip("/#"))[-1]


def short_name(identifier: str) -> str:
    """The fragment, or the whole CURIE where the fragment is a bare number."""
    identifier = curie(identifier)
    return identifier if fragment(identifier).isdigit() else fragment(identifier)


def meaning(property: str) -> str:
    """termkin's word for an annotation property, or else the property's own."""
    name = short_name(property)
    if name.endswith("_definition_citation"):  # EFO 2 had one for each vocabulary.
        return "xref"
    return _MEANINGS.get(name.lower(), name)


def synonym_type(identifier: str) -> str:
    name = short_name(identifier)
    return _SYNONYM_TYPES.get(name, name if ":" in name else name.lower())


def relation_name(property: str, label: str | None) -> str:
    """The same word for a relation whichever format it came in: its label, as in `develops_from`."""
    name = "_".join(label.split()) if label else short_name(property)
    return "part_of" if _PART_OF.fullmatch(curie(property)) or _PART_OF.fullmatch(name) else name
