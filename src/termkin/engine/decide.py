"""From a ranking to an answer: the promises that hold whatever the ranker learned."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Bools, Floats, Ints
from termkin.engine.signs import Signs, says_less, says_more
from termkin.ontology import Scope
from termkin.ranking.calibration import Calibration
from termkin.ranking.features import SCOPES
from termkin.ranking.ranker import Ranking
from termkin.ranking.relations import RELATIONS, implied_relations
from termkin.results import Relation
from termkin.retrieval.index import StaticIndex

ACCEPT_FROM = 0.8
_CONTRADICTED = 0.02
OWN_LABEL = 0.99
IS_LABEL = "the text is the term's label"
_LESS_PREFERRED = 0.5
_DOUBTED_AT_MOST = 0.5
_AFFIRMED = 0.6
_SHARPNESS = 20
_CONTENDER = 0.1
_LEVELLING = 0.15
_VERBATIM = 1e6
_NONE_DESPITE_A_NAME = 0.02
_SURELY_EXACT = 0.7
_UNALIKE = 0.4
_EXACT, _, _NARROWER, _RELATED = range(len(RELATIONS))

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
    reasons: np.typing.NDArray[np.str_]
    acceptable: Bools

    @classmethod
    def of(
        cls, ranking: Ranking, factors: Floats, preference: Ints, index: StaticIndex, calibration: Calibration
    ) -> Self:
        """`factors` scales each candidate's odds. `preference` ranks the terms' ontologies, lowest first."""
        candidates = ranking.candidates
        signs = Signs.of(ranking, index)
        shares = _shares(ranking, signs, factors, preference[candidates.terms], index)
        confidence = calibration(shares) * np.where(signs.mistaken, _DOUBTED_AT_MOST, 1) * (shares > 0)
        order = np.argsort(-confidence, axis=1, kind="stable")
        relation = _relations(ranking, signs, shares, order[:, 0])
        best = np.arange(len(order)), order[:, 0]
        is_tied = signs.identical[best] & ((signs.identical & (shares > 0.15)).sum(axis=1) > 1)
        is_at_odds = ranking.features.columns["label_contradicts"][best]
        is_loose = (relation[best] == _EXACT) & (ranking.relations[best][:, _EXACT] < _SURELY_EXACT)
        doubts = {
            "the text negates this term": signs.denied[best],
            "the text and the term differ in a number, side or direction": signs.contradicted[best],
            "the matched name and the term's label contradict each other": is_at_odds,
            "the text is about relatives, and the term is not": signs.about_relatives[best],
            "the text is about treatment, and the term is not": signs.about_treatment[best],
            "a bare acronym can stand for other things": signs.acronym,
            "several terms have this name": is_tied,
            _REASONS[Relation.NARROWER]: relation[best] == _NARROWER,
            _REASONS[Relation.RELATED]: relation[best] == _RELATED,
            "the text may say more or less than the term": is_loose & ~signs.identical[best],
        }
        plain = np.array([_REASONS[one] for one in RELATIONS])[relation[best]]
        sure = {
            IS_LABEL: signs.is_label[best],
            "the text is a synonym of the term": signs.identical[best],
        }
        reasons = np.select([*doubts.values(), *sure.values()], [*doubts, *sure], plain)
        acceptable = ~np.any(list(doubts.values()), axis=0) & (confidence[best] >= ACCEPT_FROM)
        return cls(order, confidence, relation, reasons, acceptable)


def _shares(ranking: Ranking, signs: Signs, factors: Floats, preference: Ints, index: StaticIndex) -> Floats:
    candidates = ranking.candidates
    # Where all of a text is negated, the nearest name is still the most useful thing to show.
    affirms = ((ranking.features.columns["score_affirmed"] > _AFFIRMED) & ~signs.denied).any(
        axis=1, keepdims=True
    )
    odds = ranking.shares[:, :-1].clip(1e-12) * candidates.valid * factors
    nearness = np.exp(_SHARPNESS * candidates.name_cosine) * signs.denied * (odds > 0)
    nearness *= (odds * signs.denied).sum(axis=1, keepdims=True) / nearness.sum(axis=1, keepdims=True).clip(
        1e-30
    )
    odds = np.where(signs.denied & ~affirms, nearness, odds)
    odds *= np.where(signs.contradicted | (signs.denied & affirms), _CONTRADICTED, 1)
    odds *= np.where(signs.verbatim, _VERBATIM, 1)
    odds *= _LESS_PREFERRED ** (preference - preference.min(axis=1, keepdims=True))
    # A synonym need not resemble its label, as a trade name does not.
    is_named = ((signs.scope <= SCOPES[Scope.SYNONYM]) & (factors > 0)).any(axis=1) & ~signs.acronym
    none = ranking.shares[:, -1] * np.where(is_named, _NONE_DESPITE_A_NAME, 1)
    shares: Floats = odds / (odds.sum(axis=1) + none)[:, None].clip(1e-30)

    shares = _raised(shares, signs.is_label & ~signs.acronym[:, None] & (factors > 0))
    shares = _levelled(
        shares, signs.scope, (factors > 0) & (preference == preference.min(axis=1, keepdims=True))
    )

    # Two ontologies' terms for one thing should not split the vote: the preferred one takes it.
    best = np.arange(len(shares)), shares.argmax(axis=1)
    spellings = np.stack([index.labels[candidates.terms], index.names.string_of[candidates.name]], axis=2)
    twins = (spellings[..., None] == spellings[best][:, None, None]).any(axis=(2, 3)) & (shares > 0)
    twins &= (index.names.scope_of[candidates.name] <= SCOPES[Scope.SYNONYM]) & ~signs.acronym[:, None]
    first = np.where(twins, preference, preference[best][:, None]).min(axis=1, keepdims=True)
    given, heirs = 0.99 * shares * (twins & (preference > first)), shares * (twins & (preference == first))
    inherited = given.sum(axis=1, keepdims=True) * heirs / heirs.sum(axis=1, keepdims=True).clip(1e-30)
    return np.asarray(shares - given + inherited)


def _raised(shares: Floats, own: Bools) -> Floats:
    """Terms whose label is the text get nearly all the probability, whatever old mappings would teach."""
    held = (shares * own).sum(axis=1, keepdims=True)
    scale = np.where(own, OWN_LABEL / held.clip(1e-30), (1 - OWN_LABEL) / (1 - held).clip(1e-6))
    return np.where(own.any(axis=1, keepdims=True) & (held < OWN_LABEL), shares * scale, shares)


def _levelled(shares: Floats, scope: Ints, eligible: Bools) -> Floats:
    """Terms that have the text as a name in the same way keep the ranker's order, but lose its certainty."""
    tied = eligible & (scope == scope.min(axis=1, keepdims=True)) & (scope <= SCOPES[Scope.SYNONYM])
    even = (shares * tied).sum(axis=1, keepdims=True) / tied.sum(axis=1, keepdims=True).clip(1)
    return np.where(tied, (1 - _LEVELLING) * shares + _LEVELLING * even, shares)


def _relations(ranking: Ranking, signs: Signs, shares: Floats, best: Ints) -> Ints:
    """The ranker says how a term relates if it is the right one. For long shots, the hierarchy says."""
    columns = ranking.features.columns
    cases = {
        Relation.EXACT: signs.scope <= SCOPES[Scope.SYNONYM],
        Relation.RELATED: signs.mistaken,
        Relation.BROADER: (signs.scope == SCOPES[Scope.NARROW]) | says_less(columns),
        Relation.NARROWER: (signs.scope == SCOPES[Scope.BROAD]) | says_more(columns),
    }
    stated = np.select(list(cases.values()), list(map(RELATIONS.index, cases)), -1)
    learned = ranking.relations.argmax(axis=2)
    # Training never shows the model a term with nothing in common, as a small ontology may offer.
    learned[(learned == _EXACT) & (columns["score_any_view"] < _UNALIKE)] = _RELATED
    own = np.where(stated >= 0, stated, learned)
    rows, below = np.arange(len(best)), ranking.features.below
    implied = implied_relations(own[rows, best, None], below[rows, :, best], below[rows, best])
    is_own = (stated >= 0) | ((shares >= _CONTENDER) & (implied == _RELATED))
    is_own[rows, best] = True
    return np.where(is_own, own, implied)
