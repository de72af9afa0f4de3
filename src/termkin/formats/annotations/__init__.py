"""Texts that curators annotated with ontology terms: Phenoscape's NeXML, and Entity-Quality tables."""

from termkin.formats.annotations.expressions import Expression
from termkin.formats.annotations.reading import ROLES, read_annotations

__all__ = ["ROLES", "Expression", "read_annotations"]
