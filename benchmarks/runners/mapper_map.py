"""Print the seconds that `Mapper(...)` and then `map` take: TABLE ONTOLOGY [METHOD]."""

import sys
import time

import polars as pl

from termkin import Mapper

table, ontology, *method = sys.argv[1:]
texts = pl.read_csv(table, separator="\t", infer_schema=False)["query"].to_list()
start = time.perf_counter()
mapper = Mapper(ontology, method=method[0]) if method else Mapper(ontology)
ready = time.perf_counter()
mapper.map(texts)
print(ready - start, time.perf_counter() - ready)
