"""How the concepts of one ontology relate to those of another, judged by all their names and neighbours."""
