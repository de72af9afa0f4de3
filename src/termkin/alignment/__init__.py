"""Equivalences and is-a mappings between ontologies."""
