"""Texts that need no ranking: known mappings, ids, missing values, and labels that only one term has."""

import numpy as np
import polars as pl

from termkin.arrays import Bools
from termkin.engine.decide import IS_LABEL
from termkin.engine.found import as_matches
from termkin.engine.known import Known
from termkin.ontology import Scope
from termkin.ranking.codes import XREF, identified_terms
from termkin.results import Relation, Status
from termkin.retrieval.names import Names, find
from termkin.text.cues import is_acronym, is_missing
from termkin.text.normalise import normalise

# A cross-reference may be to something broader or merely related.
_XREF_CONFIDENCE = 0.7


def settled(
    texts: pl.Series, known: Known, names: Names, allowed: Bools, label_confidence: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `answer` (its row), `status` and `reason` of each such text, and their matches."""
    asked = normalise(texts).to_frame("key").with_row_index("answer").cast({"answer": pl.Int64})
    curated = asked.join(known.accepted, on="key", maintain_order="left_right")
    curated = curated.filter(allowed[curated["term"].to_numpy()])
    unmatched = asked.filter(pl.col("key").is_in(known.unmatched.implode()))
    missing = asked.filter(is_missing(texts) | (asked["key"] == ""))
    ids = identified_terms(texts, names.ontology).rename({"text": "answer"})
    # K562 is the name of a cell line before it is an ICD-10 code.
    ids = ids.filter(find(asked["key"].gather(ids["answer"]), names.strings) < 0)
    labelled = _labelled(asked.filter(~pl.col("key").is_in(known.rejected["key"].implode())), names, allowed)
    # The first case that applies to a text settles it.
    cases = [
        _verdict(curated.with_columns(confidence=1.0), Status.ACCEPT, "a known mapping"),
        _verdict(unmatched, Status.NONE, "known to have no term"),
        _identified(ids, names, allowed),
        _verdict(labelled.with_columns(confidence=label_confidence), Status.ACCEPT, IS_LABEL),
        _verdict(ids.select("answer"), Status.NONE, "the text is an id that leads to no live term here"),
        _verdict(missing, Status.NONE, "the text is blank or a missing value"),
    ]
    found = pl.concat(
        [rows.with_columns(case=case) for case, rows in enumerate(cases)], how="diagonal_relaxed"
    )
    found = found.filter(pl.col("case") == pl.col("case").min().over("answer"))
    matches = found.drop_nulls("name").with_columns(pl.col("chosen").fill_null(True), score=1.0)
    return found.select("answer", "status", "reason").unique("answer"), as_matches(matches)


def _verdict(rows: pl.DataFrame, status: Status, reason: str) -> pl.DataFrame:
    return rows.with_columns(status=pl.lit(status.value), reason=pl.lit(reason))


def _identified(ids: pl.DataFrame, names: Names, allowed: Bools) -> pl.DataFrame:
    usable = ids.filter(np.append(allowed, False)[ids["term"].fill_null(-1).to_numpy()])
    is_xref, count = pl.col("how") == XREF, pl.len().over("answer")

    def if_sure(then: str, otherwise: str) -> pl.Expr:
        return pl.when(is_xref | (count > 1)).then(pl.lit(otherwise)).otherwise(pl.lit(then))

    return usable.with_columns(
        name=names.by_term.take(usable["term"].to_numpy()).padded(1)[:, 0],
        chosen=pl.col("answer").is_first_distinct(),
        confidence=pl.when(is_xref).then(_XREF_CONFIDENCE).otherwise(1.0) / count,
        relation=if_sure(Relation.EXACT.value, Relation.RELATED.value),
        status=if_sure(Status.ACCEPT.value, Status.REVIEW.value),
        reason="how",
    )


def _labelled(asked: pl.DataFrame, names: Names, allowed: Bools) -> pl.DataFrame:
    """Texts that are one term's label, written out in words, and no name of any other term."""
    strings = find(asked["key"], names.strings)
    rows = names.by_string.take(strings[strings >= 0])
    found = asked.filter(strings >= 0)[rows.rows].hstack(names.ontology.names[rows.values])
    found = found.with_columns(name=rows.values).filter(allowed[found["term"].to_numpy()])
    found = found.filter(pl.col("term").n_unique().over("answer") == 1, pl.col("scope") == Scope.LABEL)
    found = found.filter(~is_acronym(found["text"]), ~is_missing(found["key"])).unique("answer", keep="first")
    return found.select("answer", "name", relation=pl.lit(Relation.EXACT.value))
