"""Ontologies and vocabularies, from files, addresses and names."""

from termkin.formats.ontologies.loading import load

__all__ = ["load"]
