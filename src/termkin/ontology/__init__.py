"""Terms and their hierarchy, as arrays."""

from termkin.ontology.hierarchy import Hierarchy
from termkin.ontology.ontology import Ontology, Scope, Source

__all__ = ["Hierarchy", "Ontology", "Scope", "Source"]
