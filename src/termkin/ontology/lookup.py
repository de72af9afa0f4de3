"""From ids, however they are spelled, to positions."""

from functools import cached_property

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.ontology.identifiers import curies


class _SortedKeys:
    """Of equal keys, the first given wins."""

    def __init__(self, keys: pl.Series, positions: Ints) -> None:
        table = pl.DataFrame({"key": keys, "position": positions}).drop_nulls()
        self._keys, self._positions = table.sort("key", maintain_order=True).get_columns()

    def find(self, keys: pl.Series) -> Ints:
        if self._keys.is_empty():
            return np.full(len(keys), -1)
        places = self._keys.search_sorted(keys, side="left").clip(0, len(self._keys) - 1)
        found = self._keys.gather(places).eq_missing(keys).to_numpy()
        return np.where(found, self._positions.gather(places).to_numpy(), -1)


class Lookup:
    """Finds a term by its own id, and failing that by its IRI, another spelling or an alternative id."""

    def __init__(self, terms: pl.DataFrame, annotations: pl.DataFrame) -> None:
        self._terms, self._annotations = terms, annotations
        self._exact = _SortedKeys(terms["id"], np.arange(len(terms)))

    @cached_property
    def _loose(self) -> _SortedKeys:
        alternatives = self._annotations.filter(pl.col("key") == "alt_id")
        rows = np.arange(len(self._terms))
        keys = pl.concat([self._terms["id"], self._terms["iri"], alternatives["value"]])
        return _SortedKeys(_loosen(keys), np.concatenate([rows, rows, alternatives["term"].to_numpy()]))

    def find(self, ids: pl.Series) -> Ints:
        positions = self._exact.find(ids)
        if (missing := positions < 0).any():
            spelled = curies(ids.filter(missing))
            found = self._exact.find(spelled)
            if (found < 0).any():
                found = np.where(found < 0, self._loose.find(_loosen(spelled)), found)
            positions[missing] = found
        return positions


def _loosen(ids: pl.Series) -> pl.Series:
    loose = ids.str.to_lowercase().str.replace_many(["https://", "_"], ["http://", ":"])
    return loose.str.replace("^(umls|omop):", "")  # Their own files write these ids bare.
