"""How often curators chose each term, in the mappings that the static encoder was trained on."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.encoders.models import Model
from termkin.ontology import Ontology
from termkin.retrieval.index import StaticIndex
from termkin.text.normalise import normalise

_COUNTS = "popularity.parquet"


class Popularity:
    """Counts go by label as well as by id, so they carry over to other releases and other ontologies."""

    def __init__(self, static: Model) -> None:
        counts = static.read(_COUNTS, partial(pl.read_parquet, glob=False))
        self._by = {key: counts.group_by(key).agg(pl.sum("count")) for key in ("id", "label")}

    @staticmethod
    def save(folder: Path, ontology: Ontology, chosen: pl.Series) -> None:
        terms = ontology.terms.select("id", "label")[chosen]
        counts = terms.with_columns(label=normalise(terms["label"])).group_by("id", "label").len("count")
        counts.sort("id").write_parquet(folder / _COUNTS)

    def columns(self, terms: Ints, index: StaticIndex) -> dict[str, Floats]:
        return {name: values[terms] for name, values in index.derived(self._of_terms).items()}

    def _of_terms(self, index: StaticIndex) -> dict[str, Floats]:
        keys = index.names.ontology.terms.select("id", label=index.names.strings[index.labels])
        counts = {
            key: keys.join(table, on=key, how="left", maintain_order="left")["count"]
            for key, table in self._by.items()
        }
        return {
            f"chosen_by_{key}": np.log1p(count.fill_null(0).to_numpy(), dtype=np.float32)
            for key, count in counts.items()
        }
