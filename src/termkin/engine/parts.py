"""Texts that name several things, which get a term for each after the whole has been tried."""

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.ranking.queries import HEAD
from termkin.ranking.ranker import Ranking
from termkin.results import Relation
from termkin.retrieval.index import StaticIndex

_WHOLLY_NAMED = 0.93
_NAMED = 0.8
_COVERED = 0.6
_LEAST_CONFIDENCE = 0.4


def unanswered_parts(ranking: Ranking, firsts: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """The clauses that some term names well and a text's first term does not, and the terms to try for each.

    Each comes with the span of the clause that the first term does name.
    """
    queries, candidates = ranking.queries, ranking.candidates
    texts = firsts["answer"].to_numpy()
    own = candidates.cosines[texts, firsts["candidate"].to_numpy()]
    is_clause = queries.views.kind[texts] >= HEAD
    is_open = (own[:, 0] < _WHOLLY_NAMED) & (is_clause & (own >= _COVERED)).any(axis=1)
    is_named = candidates.cosines[texts].max(axis=1) >= _NAMED
    rows, views = np.nonzero(is_open[:, None] & is_clause & (own < _COVERED) & is_named)
    owners, own_views = texts[rows], np.where(is_clause, own, -1).argmax(axis=1)[rows]
    starts, ends = queries.views.start, queries.views.end
    parts = pl.DataFrame(
        {
            "owner": owners,
            "span_start": starts[owners, views],
            "span_end": ends[owners, views],
            "own_start": starts[owners, own_views],
            "own_end": ends[owners, own_views],
        }
    )
    spans = zip(queries.texts[owners], starts[owners, views], ends[owners, views], strict=True)
    clauses = pl.Series([text[start:end] for text, start, end in spans], dtype=pl.String)
    return parts.with_columns(part=clauses), np.where(candidates.valid, candidates.terms, -1)[owners]


def further_terms(
    parts: pl.DataFrame, found: pl.DataFrame, firsts: pl.DataFrame, index: StaticIndex
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The parts' terms that add something to the first term, and the spans that the first terms then get."""
    found = found.filter(pl.col("confidence") >= _LEAST_CONFIDENCE)
    found = found.hstack(parts[found["answer"]]).with_columns(answer="owner")
    found = found.join(firsts.select("answer", first="term"), on="answer", maintain_order="left")
    ontology = index.names.ontology
    ancestors, ids = ontology.hierarchy.ancestors, ontology.terms["id"]

    def adds(term: int, first: int) -> bool:
        """In "fracture of skull and jaw", "jaw" alone finds a bone, which is not what the text means."""
        ours, theirs = ancestors[term], ancestors[first]
        shared = np.intersect1d(ours, theirs, assume_unique=True)
        # A root makes terms kin only within one vocabulary: EFO's is above bones and diseases alike.
        needed = 1 if ids[term].split(":")[0] == ids[first].split(":")[0] else 2
        is_same_kind = min(len(ours), len(theirs)) == 1 or len(shared) >= needed
        return is_same_kind and term not in shared and first not in shared

    found = found.filter(
        pl.Series([adds(*pair) for pair in found.select("term", "first").rows()], dtype=pl.Boolean)
    )
    found = found.sort("answer", "span_start").unique(["answer", "term"], keep="first", maintain_order=True)
    spans = found.unique("answer").select("answer", "place", span_start="own_start", span_end="own_end")
    return found.with_columns(chosen=True, relation=pl.lit(Relation.RELATED.value)), spans
