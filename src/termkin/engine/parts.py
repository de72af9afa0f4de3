"""Texts that name several things, which get a term for each after the whole has been tried."""

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.engine.decide import Decision
from termkin.ranking.queries import HEAD
from termkin.ranking.ranker import Ranking
from termkin.results import Relation
from termkin.retrieval.index import StaticIndex

_NAMED = 0.8
_COVERED = 0.6
_LEAST_CONFIDENCE = 0.4
# An ancestor of nearly everything says nothing about kinship, except in a small ontology.
_ROOT_SHARE, _SMALL = 0.95, 1000


def unanswered_parts(ranking: Ranking, decision: Decision, answered: Ints) -> pl.DataFrame:
    """The clauses that some term names well and the text's best term does not, with the clause it does name."""
    queries, candidates = ranking.queries, ranking.candidates
    best = np.arange(len(queries)), decision.order[:, 0]
    is_clause, own = queries.by_view("kind", -1) >= HEAD, candidates.cosines[best]
    is_open = np.isin(best[0], answered) & (candidates.cosines[best][:, 0] < 0.93)
    rows, views = np.nonzero(
        is_open[:, None] & is_clause & (own < _COVERED) & (candidates.cosines.max(axis=1) >= _NAMED)
    )
    starts, ends = queries.by_view("start", 0), queries.by_view("end", 0)
    named = np.where(is_clause, own, -1).argmax(axis=1)[rows]
    parts = pl.DataFrame(
        {
            "owner": rows,
            "text": queries.texts.gather(rows),
            "span_start": starts[rows, views],
            "span_end": ends[rows, views],
            "own_start": starts[rows, named],
            "own_end": ends[rows, named],
        }
    ).filter(own[rows, named] >= _COVERED)
    return parts.with_columns(
        part=pl.col("text").str.slice("span_start", pl.col("span_end") - pl.col("span_start"))
    )


def further_terms(
    parts: pl.DataFrame, found: pl.DataFrame, firsts: pl.DataFrame, index: StaticIndex
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The parts' terms that add something to the first term, and the spans that the first terms then get."""
    found = found.filter(pl.col("confidence") >= _LEAST_CONFIDENCE)
    found = found.hstack(parts[found["answer"]]).with_columns(answer="owner")
    found = found.join(firsts.select("answer", first="term"), on="answer", maintain_order="left")
    hierarchy = index.names.ontology.hierarchy
    largest = max(_ROOT_SHARE * index.names.ontology.live.sum(), _SMALL)

    def adds(term: int, first: int) -> bool:
        """In "fracture of skull and jaw", "jaw" alone finds a bone, which is not what the text means."""
        ours, theirs = hierarchy.ancestors[term], hierarchy.ancestors[first]
        shared = np.intersect1d(ours, theirs, assume_unique=True)
        is_same_kind = (
            min(len(ours), len(theirs)) == 1 or (hierarchy.descendant_counts[shared] <= largest).any()
        )
        return bool(is_same_kind) and term not in shared and first not in shared

    found = found.filter(
        pl.Series([adds(*pair) for pair in found.select("term", "first").rows()], dtype=pl.Boolean)
    )
    found = found.sort("answer", "span_start").unique(["answer", "term"], keep="first", maintain_order=True)
    spans = found.unique("answer").select("answer", "place", span_start="own_start", span_end="own_end")
    return found.with_columns(chosen=True, relation=pl.lit(Relation.RELATED.value)), spans
