"""Texts placed in an ontology, and compared by where they lie in its hierarchy."""

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Floats, Ints
from termkin.comparison.spaces import Space
from termkin.mapping.mapper import Mapper
from termkin.results import Relation
from termkin.retrieval.nearest import Scores
from termkin.text.normalise import distinct, normalise

_TERMS = 5
_SOME_TERM = 0.15  # Under this much confidence in all, a text is probably no trait.
_TRUST = 0.7
_SURE = 0.5


class Placed(Space):
    """A text has each of its likely terms, and so each of their ancestors, with some probability.

    Similarity is Batet's: the expected number of ancestors that both have, over those that either has.
    """

    def __init__(self, texts: pl.Series, mapper: Mapper) -> None:
        self._ontology, count = mapper.ontology, len(texts)
        lines = mapper.map(texts, top=_TERMS, min_confidence=0).to_polars().drop_nulls("id")
        lines = lines.filter(pl.col("chosen") | pl.col("confidence").is_not_null())
        rows, terms = lines["row"].to_numpy(), self._ontology.positions(lines["id"])
        weights = lines["confidence"].fill_null(lines["score"]).to_numpy() + 1e-4
        self._mass = np.bincount(rows, weights, count)
        self.usable = self._mass > 0
        shares = (weights / self._mass[rows]).astype(np.float32)
        self._terms = sparse.csr_array((shares, (rows, terms)), (count, len(self._ontology)))
        above = self._ontology.hierarchy.ancestors.take(terms)
        self._above = sparse.csr_array(
            (shares[above.rows], (rows[above.rows], above.values)), self._terms.shape
        )
        self._sizes = self._above.sum(axis=1)
        self._spellings = distinct(normalise(texts))[1].to_numpy()
        is_first = (lines["rank"] == 1).to_numpy()
        is_sure = (
            is_first & (weights >= _SURE) & lines["relation"].eq_missing(Relation.EXACT.value).to_numpy()
        )
        self._best, self._is_sure = np.full(count, -1), np.bincount(rows[is_sure], minlength=count) > 0
        self._best[rows[is_first]] = terms[is_first]

    def scores(self, rows: Ints) -> Scores:
        own, placed = self._above[rows], (self._mass / _SOME_TERM).clip(max=1).astype(np.float32)

        def against(others: Ints) -> Floats:
            shared = (own @ self._above[others].T).toarray()
            batet = shared / (self._sizes[rows, None] + self._sizes[others] - shared).clip(1)
            is_same = self._spellings[rows, None] == self._spellings[others]
            return np.where(is_same, 1, batet * placed[rows, None] * placed[others])

        return against

    def ancestors(self, a: Ints, b: Ints) -> pl.Series:
        """The most specific term that each pair's best terms are both under, as "label (id)", or null."""
        hierarchy, terms = self._ontology.hierarchy, self._ontology.terms
        known = np.flatnonzero(np.minimum(self._mass[a], self._mass[b]) >= _SOME_TERM)
        keys, places = np.unique(self._best[a[known]] << 32 | self._best[b[known]], return_inverse=True)
        one, other = hierarchy.ancestors.take(keys >> 32), hierarchy.ancestors.take(keys & 0xFFFFFFFF)
        shared = one.where(np.isin(one.rows << 32 | one.values, other.rows << 32 | other.values))
        order = np.lexsort((-hierarchy.descendant_counts[shared.values], shared.rows))
        lowest, found = np.full(len(keys), -1), np.full(len(a), -1)
        last = shared.offsets[1:][shared.lengths > 0] - 1
        lowest[shared.lengths > 0] = shared.values[order][last]
        found[known] = lowest[places]
        names = (terms["label"] + " (" + terms["id"] + ")").fill_null(terms["id"])
        return names.gather(pl.Series(found).replace(-1, None)).alias("ancestor")

    def weigh_in(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Blend the wording's verdict with the ontology's, as far as both texts have a term."""
        a, b = (pairs[side].to_numpy() for side in "ab")
        roots = self._terms.sqrt()
        overlap = (roots[a] * roots[b]).sum(axis=1)
        trust = _TRUST * np.sqrt(self._mass[a].clip(max=1) * self._mass[b].clip(max=1))
        above = self._ontology.hierarchy.ancestors
        one, other = self._best[a].clip(0), self._best[b].clip(0)
        cases = {
            Relation.EXACT: one == other,
            Relation.BROADER: above.take(one).holds(other[:, None])[:, 0],
            Relation.NARROWER: above.take(other).holds(one[:, None])[:, 0],
        }
        stated = pl.Series(
            np.select(list(cases.values()), [each.value for each in cases], Relation.RELATED.value)
        )
        confidence = (1 - trust) * pairs["confidence"].to_numpy() + trust * overlap.clip(max=0.99)
        is_stated = pl.lit(pl.Series(self._is_sure[a] & self._is_sure[b])) & pl.col("differences").is_null()
        return pairs.with_columns(
            confidence=confidence, relation=pl.when(is_stated).then(stated).otherwise("relation")
        )
