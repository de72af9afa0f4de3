"""Texts that need no ranking: known mappings, ids, missing values, and labels that only one term has."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints, marked
from termkin.engine.decide import IS_LABEL
from termkin.engine.found import BLANK, as_matches
from termkin.engine.known import Known
from termkin.ontology import Scope
from termkin.ranking.codes import XREF, identified_terms
from termkin.ranking.features import SCOPES
from termkin.results import Relation, Status
from termkin.retrieval.names import Names, find
from termkin.text.cues import is_acronym, is_missing
from termkin.text.normalise import normalise

# A cross-reference may be to something broader or merely related.
_XREF_CONFIDENCE = 0.7


def settled(
    texts: pl.Series, known: Known, names: Names, allowed: Bools, label_confidence: float
) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """The `answer` (its row), `status` and `reason` of each such text, and their matches, if any."""
    cases, is_open = [], np.ones(len(texts), bool)
    # The first case that applies to a text settles it.
    for rows in _cases(texts, known, names, allowed, label_confidence):
        if len(rows):
            answers = rows["answer"].to_numpy()
            cases.append(rows[np.flatnonzero(is_open[answers])])
            is_open[answers] = False
    if not cases:
        return None
    found = pl.concat([pl.DataFrame(schema={"name": pl.Int64}), *cases], how="diagonal_relaxed")
    matches = as_matches(found.drop_nulls("name")).with_columns(pl.col("chosen").fill_null(True), score=1.0)
    return found.select("answer", "status", "reason").unique("answer"), matches


def _cases(
    texts: pl.Series, known: Known, names: Names, allowed: Bools, label_confidence: float
) -> Iterator[pl.DataFrame]:
    keys = normalise(texts)
    strings = find(keys, names.strings)
    could_be_label = strings >= 0
    if not known.is_empty:
        asked = pl.DataFrame({"answer": np.arange(len(texts)), "key": keys})
        curated = asked.join(known.accepted, on="key", maintain_order="left_right")
        curated = curated.filter(allowed[curated["term"].to_numpy()]).with_columns(confidence=1.0)
        yield _verdict(curated, Status.ACCEPT, "a known mapping")
        yield _none(keys.is_in(known.unmatched.implode()).arg_true().to_numpy(), "known to have no term")
        could_be_label &= ~keys.is_in(known.rejected["key"].implode()).to_numpy()
    ids = identified_terms(texts, names.ontology)
    # K562 is the name of a cell line before it is an ICD-10 code.
    if len(ids) and len(ids := ids.filter(strings[ids["text"].to_numpy()] < 0)):
        yield _identified(ids.rename({"text": "answer"}), names, allowed)
    if could_be_label.any():
        labelled = _labelled(np.flatnonzero(could_be_label), strings, names, allowed)
        yield _verdict(labelled.with_columns(confidence=label_confidence), Status.ACCEPT, IS_LABEL)
    yield _none(ids["text"].to_numpy(), "the text is an id that leads to no live term here")
    is_blank = is_missing(texts).to_numpy() | (keys == "").to_numpy()
    yield _none(np.flatnonzero(is_blank), BLANK)


def _verdict(rows: pl.DataFrame, status: Status, reason: str) -> pl.DataFrame:
    return rows.with_columns(status=pl.lit(status.value), reason=pl.lit(reason))


def _none(answers: Ints, reason: str) -> pl.DataFrame:
    return (
        _verdict(pl.DataFrame({"answer": answers}), Status.NONE, reason) if len(answers) else pl.DataFrame()
    )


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


def _labelled(answers: Ints, strings: Ints, names: Names, allowed: Bools) -> pl.DataFrame:
    """Those texts that are one term's label, written out in words, and no name of any other term."""
    rows = names.by_string.take(strings[answers])
    rows = rows.where(allowed[names.term_of[rows.values]])
    owners, terms = rows.rows, names.term_of[rows.values]
    is_shared = marked(len(answers), owners[terms != terms[rows.offsets[owners]]])
    kept = ~is_shared[owners] & (names.scope_of[rows.values] == SCOPES[Scope.LABEL])
    found = pl.DataFrame({"answer": answers[owners[kept]], "name": rows.values[kept]})
    written, spelled = (
        names.ontology.names["text"][rows.values[kept]],
        names.strings[strings[answers[owners[kept]]]],
    )
    found = found.filter(~is_acronym(written), ~is_missing(spelled)).unique("answer", keep="first")
    return found.with_columns(relation=pl.lit(Relation.EXACT.value))
