"""The terms that compete for each text."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.ranking.queries import VIEWS, Queries
from termkin.ranking.retrieving import Reach, retrieve
from termkin.retrieval.index import StaticIndex


@dataclass(frozen=True, eq=False)
class Candidates:
    """Matrices of texts by candidates. Where `valid` is false, a cell repeats the text's first candidate.

    `name` is the row in `ontology.names` that fits the text best. `cosines` and `label_cosines` compare
    the term's closest name, and its label, with each view. `identical` is the strongest scope among the
    names that equal each view, or `NO_SCOPE`. `hinted` marks terms that a code in the text pointed to.
    """

    terms: Ints
    valid: Bools
    hinted: Bools
    name: Ints
    name_cosine: Floats
    mean_cosine: Floats
    cosines: Floats
    label_cosines: Floats
    identical: Ints

    NO_SCOPE = 9

    @classmethod
    def gather(
        cls,
        queries: Queries,
        index: StaticIndex,
        allowed: Bools,
        hints: pl.DataFrame,
        reach: Reach = Reach(),  # noqa: B008
    ) -> Self:
        """`hints` pairs a `text` with a `term` that must compete."""
        hinted = Ragged.from_pairs(hints["text"].to_numpy(), hints["term"].to_numpy(), len(queries))
        terms = retrieve(queries, index, allowed, hinted, reach)
        return cls.of(queries, index, terms, hinted.holds(np.where(terms < 0, terms[:, :1], terms)))

    @classmethod
    def of(cls, queries: Queries, index: StaticIndex, terms: Ints, hinted: Bools) -> Self:
        """`terms` is padded with -1."""
        names, views, width = index.names, queries.views, terms.shape[1]
        valid = terms >= 0
        terms = np.where(valid, terms, terms[:, :1])
        rows = names.by_term.take(terms.ravel())
        strings, scopes = names.string_of[rows.values], names.scope_of[rows.values]
        of_texts, starts, lengths = Ragged(rows.offsets[::width], strings), rows.offsets[:-1], rows.lengths

        def per_name(values: NDArray[Any]) -> NDArray[Any]:
            return values.T.repeat(of_texts.lengths, axis=1)

        def per_view(values: NDArray[Any]) -> NDArray[Any]:
            """Views lie outermost in memory, which makes it quick to reduce over them."""
            return np.moveaxis(values.reshape(VIEWS, *terms.shape), 0, -1)

        cosines = views.vectors.crossed(views.row, index.vectors, of_texts, -1)
        equal = per_name(views.found) == strings
        fit = cosines[0] + (cosines * per_name(views.relevance)).max(axis=0) + equal[0] - 0.005 * scopes
        is_best = fit == np.maximum.reduceat(fit, starts).repeat(lengths)
        best = np.minimum.reduceat(np.where(is_best, np.arange(len(fit)), len(fit)), starts)
        identical = np.full((VIEWS, terms.size), cls.NO_SCOPE, np.int8)
        view, name = np.divmod(np.flatnonzero(equal), len(strings))
        np.minimum.at(identical, (view, np.searchsorted(starts, name, "right") - 1), scopes[name])
        return cls(
            terms,
            valid,
            hinted,
            rows.values[best].reshape(terms.shape),
            cosines[0, best].reshape(terms.shape),
            (np.add.reduceat(cosines[0].astype(np.float64), starts) / lengths).reshape(terms.shape),
            per_view(np.maximum.reduceat(cosines, starts, axis=1)),
            per_view(cosines.take(starts, axis=1)),
            per_view(identical),
        )

    def best(self, merits: Floats, count: int) -> Self:
        """Only the `count` of each text's candidates that have the highest merits, best first."""
        places = np.argsort(np.where(self.valid, -merits, np.inf), axis=1, kind="stable")[:, :count]
        cells = places + self.terms.shape[1] * np.arange(len(places))[:, None]

        def taken(values: NDArray[Any]) -> NDArray[Any]:
            by_view = np.moveaxis(np.atleast_3d(values), -1, 0).reshape(-1, self.terms.size)
            kept: NDArray[Any] = np.moveaxis(by_view.take(cells, axis=1), 0, -1)
            return kept.reshape(*cells.shape, *values.shape[2:])

        return type(self)(**{name: taken(values) for name, values in vars(self).items()})
