"""Texts that need no ranking: known mappings, ids and missing values."""

import numpy as np
import polars as pl

from termkin.arrays import Bools
from termkin.engine.found import as_matches
from termkin.engine.known import Known
from termkin.ranking.codes import XREF, identified_terms
from termkin.results import Relation, Status
from termkin.retrieval.names import Names
from termkin.text.cues import is_missing
from termkin.text.normalise import normalise

# A cross-reference may be to something broader or merely related.
_XREF_CONFIDENCE = 0.7


def settled(
    texts: pl.Series, known: Known, names: Names, allowed: Bools
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `answer` (its row), `status` and `reason` of each such text, and their matches."""
    asked = normalise(texts).to_frame("key").with_row_index("answer").cast({"answer": pl.Int64})
    curated = asked.join(known.accepted, on="key", maintain_order="left_right")
    curated = curated.filter(allowed[curated["term"].to_numpy()])
    identified = identified_terms(texts, names.ontology).rename({"text": "answer"})
    identified = identified.join(curated, on="answer", how="anti", maintain_order="left")
    usable = identified.filter(np.append(allowed, False)[identified["term"].fill_null(-1).to_numpy()])
    is_xref, count = pl.col("how") == XREF, pl.len().over("answer")
    matches = [
        curated.with_columns(chosen=True, confidence=1.0),
        usable.with_columns(
            name=names.by_term.take(usable["term"].to_numpy()).padded(1)[:, 0],
            chosen=pl.col("answer").is_first_distinct(),
            confidence=pl.when(is_xref).then(_XREF_CONFIDENCE).otherwise(1.0) / count,
            relation=pl.when(is_xref | (count > 1))
            .then(pl.lit(Relation.RELATED.value))
            .otherwise(pl.lit(Relation.EXACT.value)),
        ),
    ]

    def verdict(rows: pl.DataFrame, status: Status, reason: pl.Expr) -> pl.DataFrame:
        return rows.select("answer", status=pl.lit(status.value), reason=reason)

    verdicts = [
        verdict(curated, Status.ACCEPT, pl.lit("a known mapping")),
        verdict(usable.filter(is_xref | (count > 1)), Status.REVIEW, pl.col("how")),
        verdict(usable, Status.ACCEPT, pl.col("how")),
        verdict(identified, Status.NONE, pl.lit("the text is an id that leads to no live term here")),
        verdict(
            asked.filter(pl.col("key").is_in(known.unmatched.implode())),
            Status.NONE,
            pl.lit("known to have no term"),
        ),
        verdict(
            asked.filter(is_missing(texts) | (asked["key"] == "")),
            Status.NONE,
            pl.lit("the text is blank or a missing value"),
        ),
    ]
    answers = pl.concat(verdicts).unique("answer", keep="first")
    return answers, pl.concat(as_matches(part.with_columns(score=1.0)) for part in matches)
