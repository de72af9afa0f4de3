"""Texts to ontology terms."""
