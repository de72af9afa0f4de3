"""One spelling for each identifier, and the way from CURIEs to IRIs and back."""

import re

import polars as pl

OBO = "http://purl.obolibrary.org/obo/"

# Prefixes that break the OBO rule. The first IRI prefix is the one written; all are read.
_NAMESPACES = {
    "BAO": ["http://www.bioassayontology.org/bao#BAO_"],
    "EFO": ["http://www.ebi.ac.uk/efo/EFO_"],
    "FMA": ["http://purl.org/sig/ont/fma/fma"],
    "HGNC": ["http://identifiers.org/hgnc/"],
    "ICD10CM": ["http://purl.bioontology.org/ontology/ICD10CM/"],
    "MESH": [
        "http://id.nlm.nih.gov/mesh/",
        "http://purl.bioontology.org/ontology/MESH/",
        "http://identifiers.org/mesh/",
    ],
    "NCIT": [f"{OBO}NCIT_", "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#"],
    "OMIM": ["https://omim.org/entry/", "http://identifiers.org/omim/"],
    "OMOP": ["https://athena.ohdsi.org/search-terms/terms/"],
    "Orphanet": ["http://www.orpha.net/ORDO/Orphanet_"],
    "SCTID": ["http://snomed.info/id/", "http://identifiers.org/snomedct/"],
    "UMLS": ["http://linkedlifedata.com/resource/umls/id/"],
    "dbpedia": ["http://dbpedia.org/resource/"],
    "oboInOwl": ["http://www.geneontology.org/formats/oboInOwl#"],
    "owl": ["http://www.w3.org/2002/07/owl#"],
    "rdf": ["http://www.w3.org/1999/02/22-rdf-syntax-ns#"],
    "rdfs": ["http://www.w3.org/2000/01/rdf-schema#"],
    "skos": ["http://www.w3.org/2004/02/skos/core#"],
}
_OBO_PREFIXES = (
    "BFO BSPO BTO CHEBI CL CLO CMO DOID ECTO ENVO FBbt FOODON GO HANCESTRO HP IAO MA MAXO MONDO MP "
    "NCBITaxon OBA OBI OGMS PATO PO PR RO SO SYMP UBERON UO VT ZFA"
)
_PREFIXES = {prefix.lower(): prefix for prefix in [*_NAMESPACES, *_OBO_PREFIXES.split()]} | {
    "hpo": "HP",
    "msh": "MESH",
    "ordo": "Orphanet",
    "orpha": "Orphanet",
    "snomedct": "SCTID",
    "snomedct_us": "SCTID",
}
_PREFIX_OF_NAMESPACE = {
    namespace.partition("://")[2]: prefix for prefix, known in _NAMESPACES.items() for namespace in known
}

_IRI = re.compile(rf"https?://({'|'.join(map(re.escape, _PREFIX_OF_NAMESPACE))})([^/#\s]+)")
_OBO_IRI = re.compile(
    r"(?:https?://purl\.obolibrary\.org/obo/|obo:)([A-Za-z_]+(?=_\d+$)|[A-Za-z][A-Za-z0-9]*)_([^/#\s]+)"
)
_CURIE = re.compile(r"(?:efo:(?=EFO_))?([A-Za-z][\w.-]*?)(:|_(?=[^:]*$))(?!//)(\S+)")
_LONGEST = 500  # Longer text is no id, and would be slow to match.
_CANONICAL = rf"^(?:{'|'.join(_PREFIXES.values())}):[A-Za-z0-9.]+$"


def curie(identifier: str) -> str:
    """The usual spelling of an id or IRI. One that follows no known convention comes back as it is.

    >>> curie("http://www.ebi.ac.uk/efo/EFO_0000270"), curie("orpha_558"), curie("item_7")
    ('EFO:0000270', 'Orphanet:558', 'item_7')
    """
    identifier = identifier.strip()
    if len(identifier) > _LONGEST:
        return identifier
    if found := _OBO_IRI.fullmatch(identifier):
        return f"{_PREFIXES.get(found[1].lower(), found[1])}:{found[2]}"
    if found := _IRI.fullmatch(identifier):
        return f"{_PREFIX_OF_NAMESPACE[found[1]]}:{found[2]}"
    if found := _CURIE.fullmatch(identifier):
        prefix, separator, local = found.groups()
        if prefix.lower() in _PREFIXES and (separator == ":" or not local.isalpha()):
            return f"{_PREFIXES[prefix.lower()]}:{local}"
        if prefix.isupper() and local.isdigit() and len(local) == 7:  # How OBO ontologies number terms.
            return f"{prefix}:{local}"
    return identifier


def curies(identifiers: pl.Series) -> pl.Series:
    """`curie` of each identifier."""
    odd = identifiers.filter(~identifiers.str.contains(_CANONICAL)).unique()
    return identifiers.replace(odd, pl.Series([curie(each) for each in odd], dtype=pl.String))


def iri_prefix(prefix: str) -> str:
    """What a CURIE prefix stands for. An unknown one follows the OBO rule."""
    prefix = _PREFIXES.get(prefix.lower(), prefix)
    return _NAMESPACES[prefix][0] if prefix in _NAMESPACES else f"{OBO}{prefix}_"


def iris(ids: pl.Series, declared: dict[str, str] | None = None) -> pl.Series:
    """The IRI of each id, with `declared` IRI prefixes before the usual ones. A bare code has none."""
    prefix, local = ids.str.splitn(":", 2).struct.unnest().get_columns()
    names = prefix.filter(local.is_not_null()).unique()
    namespaces = {name: iri_prefix(name) for name in names} | (declared or {})
    expanded = prefix.replace_strict(namespaces, default=None, return_dtype=pl.String) + local
    return ids.zip_with(ids.str.contains("://|^urn:"), expanded)
