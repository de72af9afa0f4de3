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
        ids = index.names.ontology.terms["id"].gather(terms.ravel())
        keys = pl.DataFrame({"id": ids, "label": index.names.strings.gather(index.labels[terms.ravel()])})
        counts = {
            key: keys.join(table, on=key, how="left", maintain_order="left")["count"]
            for key, table in self._by.items()
        }
        return {
            f"chosen_by_{key}": np.log1p(count.fill_null(0).to_numpy()).reshape(terms.shape)
            for key, count in counts.items()
        }
