"""From a ranking to an answer: the promises that hold whatever the ranker learned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints
from termkin.ontology import Scope
from termkin.ranking.features import SCOPES
from termkin.ranking.network import RELATIONS
from termkin.ranking.ranker import Calibration, Ranking
from termkin.results import Relation
from termkin.retrieval.index import StaticIndex
from termkin.text.cues import about_relatives, about_treatment, is_acronym

ACCEPT_FROM = 0.8
_CONTRADICTED = 0.02
_OWN_LABEL = 0.97
_LESS_PREFERRED = 0.5
_DOUBTED_AT_MOST = 0.5

_REASONS = {
    Relation.EXACT: "means the same as the matched name",
    Relation.BROADER: "the term is more general than the text",
    Relation.NARROWER: "the term says more than the text does",
    Relation.RELATED: "the term is related, but not the same",
}


@dataclass(frozen=True, eq=False)
class Decision:
    """Matrices of texts by candidates, and `order`, which lists each text's candidates best first."""

    order: Ints
    confidence: Floats
    relation: Ints
    reasons: pl.Series
    acceptable: Bools

    @classmethod
    def of(
        cls, ranking: Ranking, factors: Floats, preference: Ints, index: StaticIndex, calibration: Calibration
    ) -> Self:
        """`factors` scales each candidate's odds. `preference` ranks the terms' ontologies, lowest first."""
        candidates = ranking.candidates
        cues = _Cues.of(ranking, index)
        shares = _shares(ranking, cues, factors, preference[candidates.terms], index)
        order = np.argsort(-shares, axis=1, kind="stable")
        relation = _relations(ranking, cues)
        confidence = calibration(shares)
        mistaken = cues.contradicted | cues.denied | cues.about_relatives | cues.about_treatment
        confidence = np.where(mistaken, confidence * _DOUBTED_AT_MOST, confidence) * (shares > 0)
        order = np.take_along_axis(
            order, np.argsort(-np.take_along_axis(confidence, order, axis=1), axis=1, kind="stable"), axis=1
        )
        best = np.arange(len(order)), order[:, 0]
        is_tied = cues.identical[best] & ((cues.identical & (shares > 0.15)).sum(axis=1) > 1)
        doubts = {
            "the text negates this term": cues.denied[best],
            "the text and the term differ in a number, side or direction": cues.contradicted[best],
            "the text is about relatives, and the term is not": cues.about_relatives[best],
            "the text is about treatment, and the term is not": cues.about_treatment[best],
            "a bare acronym can stand for other things": cues.acronym,
            "several terms have this name": is_tied,
            _REASONS[Relation.NARROWER]: relation[best] == RELATIONS.index(Relation.NARROWER),
        }
        plain = np.array([_REASONS[one] for one in RELATIONS])[relation[best]]
        sure = {
            "the text is the term's label": cues.is_label[best],
            "the text is a synonym of the term": cues.identical[best],
        }
        reasons = np.select([*doubts.values(), *sure.values()], [*doubts, *sure], plain)
        acceptable = ~np.any(list(doubts.values()), axis=0) & (confidence[best] >= ACCEPT_FROM)
        return cls(order, confidence, relation, pl.Series(reasons), acceptable)


@dataclass(frozen=True, eq=False)
class _Cues:
    is_label: Bools
    identical: Bools
    scope: Ints
    contradicted: Bools
    denied: Bools
    about_relatives: Bools
    about_treatment: Bools
    acronym: Bools

    @classmethod
    def of(cls, ranking: Ranking, index: StaticIndex) -> Self:
        queries, candidates, columns = ranking.queries, ranking.candidates, ranking.columns
        scope = np.where(candidates.valid, candidates.identical[..., 0], candidates.NO_SCOPE)
        differs = scope == candidates.NO_SCOPE
        names = index.names
        spelled = names.strings.gather(names.string_of[candidates.name].ravel())
        labels = names.strings.gather(index.labels[candidates.terms].ravel())

        def only_in_text(cue: Callable[[pl.Series], pl.Series]) -> Bools:
            in_term = (cue(spelled) | cue(labels)).to_numpy().reshape(scope.shape)
            found: Bools = cue(queries.normalised).to_numpy()[:, None] & ~in_term & differs
            return found

        # Capitals alone prove nothing: "ACNE" is a word, and "copd" is not.
        written = (
            is_acronym(names.ontology.names["text"].gather(candidates.name.ravel()))
            .to_numpy()
            .reshape(scope.shape)
        )
        is_word, is_initials = (~differs & ~written).any(axis=1), (~differs & written).any(axis=1)
        is_plain_label = ((scope == SCOPES[Scope.LABEL]) & ~written).any(axis=1)
        return cls(
            is_label=scope == SCOPES[Scope.LABEL],
            identical=~differs,
            scope=scope,
            contradicted=columns["name_contradicts"] & differs,
            denied=((columns["name_denied"] > 0.3) | columns["name_negates"]) & differs,
            about_relatives=only_in_text(about_relatives),
            about_treatment=only_in_text(about_treatment),
            acronym=(is_initials & ~is_plain_label) | (is_acronym(queries.texts).to_numpy() & ~is_word),
        )


def _shares(ranking: Ranking, cues: _Cues, factors: Floats, preference: Ints, index: StaticIndex) -> Floats:
    candidates = ranking.candidates
    # Where all of a text is negated, its term is still the most useful thing to show.
    affirms = (~ranking.queries.negated & (ranking.queries.text_words >= 0)).sum(axis=1, keepdims=True) > 1
    odds = ranking.shares[:, :-1].clip(1e-12) * candidates.valid * factors
    odds *= np.where(cues.contradicted | (cues.denied & affirms), _CONTRADICTED, 1)
    odds *= _LESS_PREFERRED ** (preference - preference.min(axis=1, keepdims=True))
    shares: Floats = odds / (odds.sum(axis=1) + ranking.shares[:, -1])[:, None].clip(1e-30)

    own = cues.is_label & ~cues.acronym[:, None] & (factors > 0)
    held = (shares * own).sum(axis=1, keepdims=True)
    raised = np.where(
        own, _OWN_LABEL * shares / held.clip(1e-30), shares * (1 - _OWN_LABEL) / (1 - held).clip(1e-6)
    )
    shares = np.where(own.any(axis=1, keepdims=True) & (held < _OWN_LABEL), raised, shares)

    # Two ontologies' terms for one thing should not split the vote: the preferred one gets it all.
    rows, best = np.arange(len(shares)), shares.argmax(axis=1)
    spellings = np.stack([index.labels[candidates.terms], index.names.string_of[candidates.name]], axis=2)
    twins = (spellings[..., None] == spellings[rows, best][:, None, None]).any(axis=(2, 3)) & (shares > 0)
    twins &= (index.names.scope_of[candidates.name] <= SCOPES[Scope.SYNONYM]) & ~cues.acronym[:, None]
    first = np.where(twins, preference, preference[rows, best, None]).min(axis=1, keepdims=True)
    heirs, givers = twins & (preference == first), twins & (preference > first)
    moved = (shares * givers).sum(axis=1, keepdims=True) * 0.99
    pooled: Floats = np.where(givers, shares * 0.01, shares) + heirs * moved * shares / (shares * heirs).sum(
        axis=1, keepdims=True
    ).clip(1e-30)
    return pooled


def _relations(ranking: Ranking, cues: _Cues) -> Ints:
    cases = {
        Relation.EXACT: cues.scope <= SCOPES[Scope.SYNONYM],
        Relation.RELATED: cues.contradicted | cues.denied | cues.about_relatives | cues.about_treatment,
        Relation.BROADER: cues.scope == SCOPES[Scope.NARROW],
        Relation.NARROWER: cues.scope == SCOPES[Scope.BROAD],
    }
    return np.select(
        list(cases.values()), list(map(RELATIONS.index, cases)), ranking.relations.argmax(axis=2)
    )
