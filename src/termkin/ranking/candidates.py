"""The terms that compete for each text."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.ranking.queries import VIEWS, WHOLE, Queries
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.nearest import nearest

CANDIDATES = 40
_RETRIEVED = 32
_STRINGS_A_VIEW = 100
_PLACES_A_PARTIAL_HIT = 3
_NEARLY_WHOLE = 0.88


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
    def gather(cls, queries: Queries, index: StaticIndex, allowed: Bools | None, hints: pl.DataFrame) -> Self:
        """`hints` pairs a `text` with a `term` that must compete. Without `allowed`, only those do."""
        names = index.names
        if allowed is None:
            chosen, hints = hints, hints.clear()
        else:
            retrieved = _retrieve(queries, index, allowed, hints)
            chosen = pl.concat([retrieved, _ancestors(retrieved, index, allowed)])
        owners = chosen["text"].to_numpy()
        terms = Ragged.from_pairs(owners, chosen["term"].to_numpy(), len(queries)).padded(CANDIDATES)
        valid = terms >= 0
        terms = np.where(valid, terms, terms[:, :1])

        rows = names.by_term.take(terms.ravel())
        strings, scopes = names.string_of[rows.values], names.scope_of[rows.values]
        cosines = np.full((VIEWS, len(strings)), -1, np.float32)
        bounds = rows.offsets[::CANDIDATES]
        for text in range(len(queries)):
            views = queries.view_vectors[slice(*queries.view_offsets[text : text + 2])]
            cells = slice(*bounds[text : text + 2])
            cosines[: len(views), cells] = views.cosines(index.vectors[strings[cells]])
        equal = queries.by_view("found", -1).T[:, rows.rows // CANDIDATES] == strings
        relevance = queries.by_view("relevance", 0).T[:, rows.rows // CANDIDATES]
        fit = cosines[0] + (cosines * relevance).max(axis=0) + equal[0] - 0.005 * scopes
        starts = rows.offsets[:-1]
        is_best = fit == np.maximum.reduceat(fit, starts)[rows.rows]
        best = np.minimum.reduceat(np.where(is_best, np.arange(len(fit)), len(fit)), starts)

        def per_view(values: NDArray[Any]) -> NDArray[Any]:
            return values.T.reshape(*terms.shape, VIEWS)

        hinted = Ragged.from_pairs(hints["text"].to_numpy(), hints["term"].to_numpy(), len(queries))
        return cls(
            terms,
            valid,
            hinted.holds(terms),
            rows.values[best].reshape(terms.shape),
            cosines[0, best].reshape(terms.shape),
            (np.add.reduceat(cosines[0].astype(np.float64), starts) / rows.lengths).reshape(terms.shape),
            per_view(np.maximum.reduceat(cosines, starts, axis=1)),
            per_view(cosines[:, starts]),
            per_view(np.minimum.reduceat(np.where(equal, scopes, cls.NO_SCOPE), starts, axis=1)),
        )


def _retrieve(queries: Queries, index: StaticIndex, allowed: Bools, hints: pl.DataFrame) -> pl.DataFrame:
    """The best terms of each view, interleaved so that the whole text supplies most."""
    names = index.names
    # A view that is nearly the whole text has nearly its neighbours, and is not worth a search.
    searched = (queries.views["kind"] == WHOLE) | (queries.views["relevance"] < _NEARLY_WHOLE)
    vectors = queries.view_vectors[np.flatnonzero(searched)]
    strings, cosines = nearest(
        index.scores_of(vectors), len(vectors), names.of_terms(allowed), _STRINGS_A_VIEW
    )
    own = np.cumsum(searched.to_numpy()) - 1
    stand_in = np.where(searched, own, own[queries.view_offsets[queries.views["text"].to_numpy()]])
    strings, cosines = strings[stand_in], cosines[stand_in]
    # Names with the same words in another order tie, so the identical one is put first.
    found = queries.views["found"].to_numpy()[:, None]
    strings = np.hstack([np.where(found >= 0, found, strings[:, :1]), strings])
    cosines = np.hstack([cosines[:, :1], cosines])
    rows = names.by_string.take(strings.ravel())
    view, terms = rows.rows // strings.shape[1], names.term_of[rows.values]
    is_whole = (queries.views["kind"] == WHOLE).to_numpy()[view]
    hits = pl.DataFrame(
        {
            "view": view,
            "text": queries.views["text"].to_numpy()[view],
            "term": terms,
            "cosine": cosines.ravel()[rows.rows] * queries.views["relevance"].to_numpy()[view],
            "step": np.where(is_whole, 1, _PLACES_A_PARTIAL_HIT),
        }
    )
    hits = hits.filter(allowed[terms]).unique(["view", "term"], keep="first", maintain_order=True)
    hits = hits.select(
        "text", "term", "cosine", place=pl.int_range(1, pl.len() + 1).over("view") * pl.col("step")
    )
    hints = hints.select(
        "text", "term", cosine=pl.lit(0, pl.Float32), place=pl.int_range(pl.len()).over("text") * 2
    )
    return (
        pl.concat([hits, hints])
        .sort("text", "place", maintain_order=True)
        .unique(["text", "term"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("text") < _RETRIEVED)
        .drop("place")
    )


def _ancestors(retrieved: pl.DataFrame, index: StaticIndex, allowed: Bools) -> pl.DataFrame:
    """Specific ancestors that many strong candidates share: the right general term often has other words."""
    hierarchy = index.names.ontology.hierarchy
    lists = hierarchy.ancestors.take(retrieved["term"].to_numpy())
    # Whole numbers add up to the same in any order.
    weights = np.exp(10 * retrieved["cosine"].to_numpy()).astype(np.int64)
    ancestors = pl.DataFrame(
        {
            "text": retrieved["text"].to_numpy()[lists.rows],
            "term": lists.values.astype(np.int64),
            "weight": weights[lists.rows],
        }
    )
    ancestors = ancestors.filter(allowed[lists.values]).group_by("text", "term").sum()
    ancestors = ancestors.join(retrieved, on=["text", "term"], how="anti")
    promise = ancestors["weight"] / np.sqrt(hierarchy.descendant_counts[ancestors["term"].to_numpy()])
    ordered = ancestors.with_columns(promise=promise).sort("text", -pl.col("promise"), "term")
    return ordered.select("text", "term", cosine=pl.lit(0, pl.Float32))
