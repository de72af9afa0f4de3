"""Earlier curated mappings and rejections."""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.encoders.static import StaticEncoder
from termkin.errors import TermkinWarning
from termkin.ontology import Ontology, Scope
from termkin.results import Relation, Status
from termkin.retrieval.searches import KNOWN
from termkin.retrieval.vectors import Vectors
from termkin.storage import digest
from termkin.text.normalise import normalise
from termkin.text.segments import without_markup

_SCOPES = {
    Relation.EXACT: Scope.EXACT,
    Relation.BROADER: Scope.NARROW,
    Relation.NARROWER: Scope.BROAD,
    Relation.RELATED: Scope.RELATED,
}
_ALIKE = 0.9
_REJECTED_FOR_ALIKE = 0.01


class Known:
    """A text that was mapped before gets the same answer.

    It also joins `ontology` as a name of its term, so the ranker weighs it for similar texts as it would
    any synonym. Of several decisions on one text and term, the last stands.
    """

    def __init__(self, mappings: pl.DataFrame, ontology: Ontology) -> None:
        # A row that still waits for review is a machine's guess, not a decision.
        is_decided = pl.col("status").ne_missing(Status.REVIEW.value) & (
            pl.col("chosen") | pl.col("id").is_null()
        )
        rows = mappings.drop_nulls("text").filter(pl.col("rejected") | is_decided)
        texts = pl.Series([without_markup(text).strip() for text in rows["text"]], dtype=pl.String)
        terms = ontology.current(ontology.positions(rows["id"])) if len(rows) else np.empty(0, np.int64)
        rows = rows.with_columns(text=texts, key=normalise(texts), term=terms)
        lost = pl.col("id").is_not_null() & (pl.col("term") < 0)
        if len(ids := rows.filter(lost)["id"]):
            message = f"{len(ids):,} known mappings lead to no live term and were left out, such as {ids[0]}"
            warnings.warn(message, TermkinWarning, stacklevel=3)
        rows = rows.filter(~lost, pl.col("key") != "").unique(
            ["key", "term"], keep="last", maintain_order=True
        )
        self.rejected = rows.filter("rejected")
        self._rejected_vectors: Vectors | None = None
        accepted = rows.filter(~pl.col("rejected"), pl.col("term") >= 0)
        names = accepted.select(
            pl.col("term").cast(pl.UInt32),
            "text",
            scope=pl.col("relation")
            .replace_strict(_SCOPES, default=Scope.SYNONYM)
            .cast(ontology.names["scope"].dtype),
            type=pl.lit(KNOWN),
        )
        self.is_empty, self.fingerprint = (
            rows.is_empty(),
            digest(rows["key", "term", "rejected", "relation"].rows()),
        )
        self.ontology, places = ontology, pl.Series(dtype=pl.UInt32)
        if len(names):
            table = pl.concat([ontology.names, names]).with_row_index("was")
            table = table.sort("term", "scope", maintain_order=True)
            fingerprint = digest(ontology.fingerprint, names.rows())
            self.ontology = replace(ontology, names=table.drop("was"), fingerprint=fingerprint)
            places = table["was"].arg_sort()[len(ontology.names) :]
        self.accepted = accepted.select("key", "term", "relation").with_columns(name=places)
        self.unmatched = rows.filter(~pl.col("rejected"), pl.col("term") < 0)["key"]

    def rejections(self, normalised: pl.Series, terms: Ints, encoder: StaticEncoder) -> Floats:
        """Each candidate's factor: 0 if it was rejected for this text, and small if for one much like it."""
        factors = np.ones(terms.shape)
        if self.rejected.is_empty():
            return factors
        self._rejected_vectors = self._rejected_vectors or Vectors.of(encoder.encode(self.rejected["key"]))
        texts, rows = np.nonzero(
            Vectors.of(encoder.encode(normalised)).cosines(self._rejected_vectors) > _ALIKE
        )
        is_same = (normalised.gather(texts) == self.rejected["key"].gather(rows)).to_numpy()
        pairs, places = np.nonzero(terms[texts] == self.rejected["term"].to_numpy()[rows, None])
        np.minimum.at(factors, (texts[pairs], places), np.where(is_same[pairs], 0, _REJECTED_FOR_ALIKE))
        return factors
