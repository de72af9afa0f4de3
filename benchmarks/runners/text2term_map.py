"""Map a table's `query` column with text2term: TABLE OUTPUT OWL [CACHE]. It runs in text2term's environment.

With CACHE, the ontology is cached there on the first run and read from there afterwards.
"""

import csv
import sys
from pathlib import Path

sys.stdout = sys.stderr  # It logs to standard output, which is kept for the measurements.

import text2term  # noqa: E402

table, output, ontology, *cache = sys.argv[1:]
with Path(table).open(encoding="utf-8", newline="") as file:
    texts = [row["query"] for row in csv.DictReader(file, delimiter="\t")]
options = {}
if cache:
    if not text2term.cache_exists("EFO", cache_folder=cache[0]):
        text2term.cache_ontology(ontology, "EFO", cache_folder=cache[0])
    ontology, options = "EFO", {"use_cache": True, "cache_folder": cache[0]}
text2term.map_terms(texts, ontology, excl_deprecated=True, **options).to_csv(output, index=False)
