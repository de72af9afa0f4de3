"""Two looks at the evidence: at each name alone, and then in the company of the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from termkin.arrays import Bools, Floats
from termkin.insertion.company import USUALLY_JOINING, Company
from termkin.insertion.evidence import Evidence
from termkin.insertion.judges import USUAL_NEW_SHARE, Judges
from termkin.kinship.judge import Judge, Pairs
from termkin.learning.chooser import with_none
from termkin.ranking.network import softmax

WORTH_A_SECOND_LOOK = 0.004
FIRST_LOOK_KEPT = 0.5

_FEW, _CROWD = 30, 1000  # Company counts for nothing among so few names, and in full among so many.
_USUAL_WORTH = 20  # How many names it takes to outweigh the usual share.
_ESTIMATE_TRUSTED = 0.25  # The second look has done the rest, and joins that no text gives away look new.
_MOST_WITH_A_CLASH = 0.3


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Each text's `chances` of joining its candidates, and of being `alike` with its peers."""

    chances: Floats
    alike: Floats

    @classmethod
    def reach(cls, evidence: Evidence, judges: Judges, new_share: float | None) -> Self:
        listed, alike = evidence.shortlist, _alike(evidence, judges.synonyms)
        odds, clashing, likely = _first_look(evidence, judges.joins)
        if len(odds) > _FEW:
            company = Company.of(evidence.asked, evidence.vocabulary, listed, evidence.peers)
            table = accompanied(likely, company, odds, alike).table(judges.tree_columns)
            change = judges.trees(table) - (1 - FIRST_LOOK_KEPT) * odds[likely.a, likely.b]
            odds[likely.a, likely.b] += change * min(1, np.log(len(odds) / _FEW) / np.log(_CROWD / _FEW))
        if new_share is None:
            odds += _ESTIMATE_TRUSTED * (logit(_joining_share(odds, listed.valid)) - logit(USUALLY_JOINING))
        else:
            odds += logit(USUAL_NEW_SHARE) - logit(new_share)
        pooled = evidence.peers.pooled(listed.terms, chances_of(odds, listed.valid), alike) * listed.valid
        return cls(np.where(clashing, pooled.clip(max=_MOST_WITH_A_CLASH), pooled), alike)


def chances_of(odds: Floats, valid: Bools) -> Floats:
    """What is left to 1 is the chance that the text is new."""
    return softmax(with_none(odds, valid))[:, :-1]


def accompanied(likely: Pairs, company: Company, odds: Floats, alike: Floats) -> Pairs:
    """The likely candidates, with what their company says."""
    columns = company.columns(odds, chances_of(odds, company.shortlist.valid), alike)
    return likely.plus({name: values[likely.a, likely.b] for name, values in columns.items()})


def _first_look(evidence: Evidence, judge: Judge) -> tuple[Floats, Bools, Pairs]:
    """The odds of all candidates, which of them clash, and the features of the likely ones."""
    valid = evidence.shortlist.valid

    def look(rows: slice) -> tuple[Floats, Bools, Bools, Floats]:
        pairs, shape = evidence.of_candidates(rows), valid[rows].shape
        odds, clashing = judge(pairs).reshape(shape), pairs.column("clash").reshape(shape) > 0
        is_likely = chances_of(odds, valid[rows]) > WORTH_A_SECOND_LOOK
        return odds, clashing, is_likely, pairs[is_likely.ravel()].table(judge.columns)

    odds, clashing, is_likely, table = map(np.concatenate, zip(*evidence.in_batches(look), strict=True))
    texts, places = np.nonzero(is_likely)
    return odds, clashing, Pairs(texts, places, judge.columns, table)


def _alike(evidence: Evidence, judge: Judge) -> Floats:
    def look(rows: slice) -> Floats:
        pairs = evidence.of_peers(rows)
        return np.where(pairs.column("clash") > 0, 0, expit(judge(pairs)))

    cosines = evidence.peers.cosines
    return np.concatenate(evidence.in_batches(look)).reshape(cosines.shape) if cosines.size else cosines


def _joining_share(odds: Floats, valid: Bools) -> float:
    """The share of joins that makes these odds likeliest, by expectation and maximisation."""
    ratios = (np.exp(odds.astype(np.float64).clip(max=30) - logit(USUALLY_JOINING)) * valid).sum(axis=1)
    share = USUALLY_JOINING
    for _ in range(200):
        expected = (share * ratios / (share * ratios + 1 - share)).sum()
        share = (expected + _USUAL_WORTH * USUALLY_JOINING) / (len(ratios) + _USUAL_WORTH)
    return share
