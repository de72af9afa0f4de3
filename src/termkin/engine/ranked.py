"""Answering with the learned ranker: a relation, a probability and a status for each text."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints
from termkin.engine.context import context_factors
from termkin.engine.decide import Decision
from termkin.engine.found import Found, as_matches
from termkin.engine.known import Known
from termkin.engine.parts import further_terms, unanswered_parts
from termkin.engine.settled import settled
from termkin.ranking.codes import coded_terms
from termkin.ranking.network import RELATIONS
from termkin.ranking.ranker import Ranker, Ranking
from termkin.results import Status
from termkin.retrieval.index import StaticIndex

_RELATION_NAMES = np.array([relation.value for relation in RELATIONS])


class Ranked:
    texts_at_once = 400

    def __init__(self, ranker: Ranker, known: Known, allowed: Bools, preference: Ints) -> None:
        self._ranker, self._known, self._allowed, self._preference = ranker, known, allowed, preference
        self._index = StaticIndex(known.ontology, ranker.encoder)

    def answer(self, texts: pl.Series, contexts: pl.Series, top: int, least: float) -> Found:
        answers, matches = settled(texts, self._known, self._index.names, self._allowed)
        rest = np.setdiff1d(np.arange(len(texts)), answers["answer"])
        if len(rest):
            ranked = self._ranked(texts.gather(rest), contexts.gather(rest), top, least)
            answers = pl.concat([answers, ranked.answers.with_columns(answer=rest)], how="diagonal_relaxed")
            own = ranked.matches.with_columns(answer=rest[ranked.matches["answer"].to_numpy()])
            matches = pl.concat([matches, as_matches(own)])
        return Found(answers.sort("answer").drop("answer"), matches.sort("answer", maintain_order=True))

    def _ranked(self, texts: pl.Series, contexts: pl.Series, top: int, least: float) -> Found:
        ranking, decision = self._decide(texts, contexts)
        matches = _listed(ranking, decision, top).with_columns(
            chosen=(pl.col("place") == 0) & (pl.col("confidence") >= least)
        )
        firsts = matches.filter("chosen")
        further = matches.clear()
        parts = unanswered_parts(ranking, decision, firsts["answer"].to_numpy())
        if len(parts):
            found = pl.concat(
                _listed(*self._decide(batch["part"], pl.repeat("", len(batch), eager=True)), 1).with_columns(
                    pl.col("answer") + number * self.texts_at_once
                )
                for number, batch in enumerate(parts.iter_slices(self.texts_at_once))
            )
            further, spans = further_terms(
                parts, found.filter(pl.col("confidence") >= least), firsts, self._index
            )
            matches = matches.join(spans, on=["answer", "place"], how="left", maintain_order="left")
            matches = matches.join(further, on=["answer", "term"], how="anti", maintain_order="left")
        matches = pl.concat([as_matches(matches), as_matches(further)]).sort(
            "answer", ~pl.col("chosen"), maintain_order=True
        )
        count = np.bincount(matches.filter("chosen")["answer"], minlength=len(texts))
        answers = {
            "status": np.select(
                [count == 0, (count == 1) & decision.acceptable],
                [Status.NONE.value, Status.ACCEPT.value],
                Status.REVIEW.value,
            ),
            "reason": np.select(
                [count == 0, count > 1],
                ["no term is likely enough", "the text names several things"],
                decision.reasons.to_numpy(),
            ).tolist(),
        }
        return Found(pl.DataFrame(answers), matches)

    def _decide(self, texts: pl.Series, contexts: pl.Series) -> tuple[Ranking, Decision]:
        index = self._index
        hints = coded_terms(texts, index.names.ontology)
        ranking = self._ranker.rank(
            texts, index, self._allowed, hints.filter(self._allowed[hints["term"].to_numpy()])
        )
        terms = ranking.candidates.terms
        factors = self._known.rejections(ranking.queries.normalised, terms, index.encoder)
        factors *= context_factors(contexts, ranking, index)
        return ranking, Decision.of(ranking, factors, self._preference, index, self._ranker.calibration)


def _listed(ranking: Ranking, decision: Decision, top: int) -> pl.DataFrame:
    rows, places = np.nonzero(np.take_along_axis(decision.confidence, decision.order[:, :top], axis=1) > 0)
    cells, candidates = (rows, decision.order[rows, places]), ranking.candidates
    return pl.DataFrame(
        {
            "answer": rows,
            "place": places,
            "term": candidates.terms[cells],
            "name": candidates.name[cells],
            "score": candidates.name_cosine[cells].clip(max=1),
            "relation": pl.Series(_RELATION_NAMES).gather(decision.relation[cells]),
            "confidence": decision.confidence[cells],
        }
    )
