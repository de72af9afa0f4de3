"""The index of an ontology's names, and search in it."""
