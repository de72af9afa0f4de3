"""Terms and their hierarchy, as arrays."""

from termkin.ontology.hierarchy import Hierarchy
from termkin.ontology.ontology import Ontology
from termkin.ontology.schema import Scope, Source, Synonym, Term

__all__ = ["Hierarchy", "Ontology", "Scope", "Source", "Synonym", "Term"]
