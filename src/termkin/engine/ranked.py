"""Answering with the learned ranker: a relation, a probability and a status for each text."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints
from termkin.engine.context import context_factors
from termkin.engine.decide import IS_LABEL, OWN_LABEL, Decision
from termkin.engine.found import Found, as_matches
from termkin.engine.known import Known
from termkin.engine.parts import further_terms, unanswered_parts
from termkin.engine.settled import settled
from termkin.ranking.codes import coded_terms
from termkin.ranking.effort import Effort
from termkin.ranking.ranker import Ranker, Ranking
from termkin.ranking.relations import RELATIONS
from termkin.results import Status
from termkin.retrieval.index import StaticIndex
from termkin.text.segments import without_markup

_RELATION_NAMES = pl.Series([relation.value for relation in RELATIONS])
_NONE_FITS = "no term is likely enough"
_SEVERAL = "the text names several things"


class Ranked:
    def __init__(
        self, ranker: Ranker, index: StaticIndex, known: Known, preference: Ints, allowed: Bools
    ) -> None:
        self._ranker, self._index, self._known = ranker, index, known
        self._preference, self._allowed = preference, allowed
        ranker.prepare(index, allowed)

    def answer(self, texts: pl.Series, contexts: pl.Series, top: int, least: float) -> Found:
        texts = pl.Series(map(without_markup, texts), dtype=pl.String)
        sure = float(self._ranker.calibration(np.array(OWN_LABEL)))
        if (found := settled(texts, self._known, self._index.names, self._allowed, sure)) is None:
            return self._ranked(texts, contexts, top, least)
        answers, matches = found
        # A label is ranked after all if it falls short of `least`, or for its runners-up.
        labels = answers.filter(reason=IS_LABEL)["answer"].to_numpy()
        rest = np.setdiff1d(np.arange(len(texts)), answers["answer"])
        if sure < least:
            answers, matches = (part.filter(~pl.col("answer").is_in(labels)) for part in (answers, matches))
        if sure < least or top > 1:
            rest = np.union1d(rest, labels)
        if len(rest):
            ranked = self._ranked(texts[rest], contexts[rest], top, least)
            own = ranked.matches.with_columns(answer=rest[ranked.matches["answer"].to_numpy()])
            own = own.filter(~(pl.col("chosen") & pl.col("answer").is_in(answers["answer"].implode())))
            matches = pl.concat([matches, as_matches(own)])
            answers = pl.concat([answers, ranked.answers.with_columns(answer=rest)], how="diagonal_relaxed")
        answers = answers.unique("answer", keep="first").sort("answer").drop("answer")
        return Found(answers, matches.sort("answer", maintain_order=True))

    def _ranked(self, texts: pl.Series, contexts: pl.Series, top: int, least: float) -> Found:
        if len(hints := coded_terms(texts, self._index.names.ontology)):
            hints = hints.filter(self._allowed[hints["term"].to_numpy()])

        def decided(effort: Effort) -> tuple[Ranking, Decision]:
            ranking = self._ranker.rank(texts, self._index, self._allowed, hints, effort)
            return ranking, self._decide(ranking, context_factors(contexts, ranking, self._index))

        effort = self._ranker.effort
        ranking, decision = decided(effort)
        listed = _listed(ranking, decision, min(top, effort.places), least)
        if top > effort.places:
            listed = _continued(listed, _listed(*decided(effort.widened()), top, least), top)
        matches = self._with_parts(listed, ranking, least)
        count = np.bincount(matches["answer"].to_numpy()[matches["chosen"].to_numpy()], minlength=len(texts))
        is_accepted = (count == 1) & decision.acceptable
        statuses = np.select(
            [count == 0, is_accepted], [Status.NONE.value, Status.ACCEPT.value], Status.REVIEW.value
        )
        reasons = np.select([count == 0, count > 1], [_NONE_FITS, _SEVERAL], decision.reasons)
        return Found(pl.DataFrame({"status": statuses, "reason": reasons}), matches)

    def _with_parts(self, matches: pl.DataFrame, ranking: Ranking, least: float) -> pl.DataFrame:
        firsts = matches[np.flatnonzero(matches["chosen"])]
        parts, terms = unanswered_parts(ranking, firsts)
        if parts.is_empty():
            return as_matches(matches)
        of_parts = self._ranker.rank_among(parts["part"], self._index, terms)
        found = _listed(of_parts, self._decide(of_parts, 1), 1, least).filter("chosen")
        further, spans = further_terms(parts, found, firsts, self._index)
        matches = matches.join(spans, on=["answer", "place"], how="left", maintain_order="left")
        matches = matches.join(further, on=["answer", "term"], how="anti", maintain_order="left")
        return pl.concat(map(as_matches, (matches, further))).sort(
            "answer", ~pl.col("chosen"), maintain_order=True
        )

    def _decide(self, ranking: Ranking, factors: Floats | float) -> Decision:
        index, terms = self._index, ranking.candidates.terms
        factors = factors * self._known.rejections(ranking.queries.normalised, terms, index.encoder)
        return Decision.of(ranking, factors, self._preference, index, self._ranker.calibration)


def _listed(ranking: Ranking, decision: Decision, top: int, least: float) -> pl.DataFrame:
    rows, places = np.nonzero(np.take_along_axis(decision.confidence, decision.order[:, :top], axis=1) > 0)
    cells, candidates = (rows, decision.order[rows, places]), ranking.candidates
    return pl.DataFrame(
        {
            "answer": rows,
            "place": places,
            "candidate": cells[1],
            "term": candidates.terms[cells],
            "name": candidates.name[cells],
            "score": candidates.name_cosine[cells].clip(max=1),
            "relation": _RELATION_NAMES[decision.relation[cells]],
            "confidence": decision.confidence[cells],
            "chosen": (places == 0) & (decision.confidence[cells] >= least),
        }
    )


def _continued(listed: pl.DataFrame, longer: pl.DataFrame, top: int) -> pl.DataFrame:
    """A short list with a longer one's other terms after it, so that no answer depends on `top`."""
    others = longer.join(listed, on=["answer", "term"], how="anti", maintain_order="left")
    both = pl.concat([listed, others.with_columns(chosen=False)]).sort("answer", maintain_order=True)
    both = both.with_columns(
        pl.col("confidence").cum_min().over("answer"), place=pl.int_range(pl.len()).over("answer")
    )
    return both.filter(pl.col("place") < top)
