"""The networks that decide: fitted on real releases, then to the vocabulary at hand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit, logit

from termkin.arrays import Bools, Columns, Floats, Ints
from termkin.encoders.models import SHIPPED, Model
from termkin.insertion.evidence import Evidence, clashes
from termkin.insertion.held_out import NEW, HeldOut
from termkin.insertion.vocabulary import TEXTS_AT_ONCE, Vocabulary
from termkin.insertion.wording import Wording
from termkin.kinship.judge import Judge, read_judges, write_judges
from termkin.learning.chooser import with_none
from termkin.parallel import in_parallel, slices
from termkin.ranking.network import softmax
from termkin.retrieval.search import Search
from termkin.retrieval.stored import stored_folder

KIND = "inserter"
JOINS, SYNONYMS = "joins", "synonyms"
USUAL_NEW_SHARE = 0.7

_QUESTIONS = 3000
_FEWEST_OF_A_KIND = 50
_STEPS, _RATE = 40, 5e-4  # More than this fits the held-out names, and real ones worse.
_USUAL_WORTH = 20  # How many names it takes to outweigh the usual share.
_MOST_WITH_A_CLASH = 0.3


@dataclass(frozen=True, eq=False)
class Questions:
    """`features` is texts by candidates by `columns`."""

    columns: list[str]
    features: Floats
    valid: Bools
    right: Bools
    is_new: Bools

    @classmethod
    def of(cls, evidence: Evidence, gold: Ints) -> Self:
        columns, listed = list(evidence.of_candidates(slice(1))), evidence.shortlist
        features = in_batches(lambda rows: stacked(evidence.of_candidates(rows), columns), len(gold))
        return cls(columns, features, listed.valid, listed.terms == gold[:, None], gold == NEW)

    def weights(self, new_share: float) -> Floats:
        """They add up to 1, of which the new names have this share."""
        news = int(self.is_new.sum())
        return np.where(self.is_new, new_share / news, (1 - new_share) / (len(self.is_new) - news))


def stacked(columns: Columns, names: Sequence[str]) -> Floats:
    return np.moveaxis(np.array([columns[name] for name in names], np.float16), 0, -1)


def in_batches(work: Callable[[slice], Floats], count: int) -> Floats:
    return np.concatenate(list(in_parallel(work, slices(count, TEXTS_AT_ONCE))))


def adapted(wording: Wording, search: Search, new_share: float) -> dict[str, Judge]:
    """The shipped judges, joined by copies that have learned from held-out names, that share of them new."""
    shipped = Model.open(SHIPPED / KIND)

    def build(folder: Path) -> None:
        judges, news = read_judges(shipped), round(_QUESTIONS * new_share)
        held = HeldOut.draw(wording, _QUESTIONS - news, news, np.random.default_rng(0))
        if np.bincount(held.gold == NEW, minlength=2).min() >= _FEWEST_OF_A_KIND:
            evidence = Evidence(
                wording.names(held.asked), Vocabulary(wording, search, held.kept), held_out=True
            )
            judges[JOINS] = _taught(judges[JOINS], Questions.of(evidence, held.gold), new_share)
        write_judges(folder, KIND, judges, {})

    key = wording.index.names.key, wording.index.encoder.fingerprint, shipped.fingerprint, new_share
    return read_judges(Model.open(stored_folder(build, KIND, *key)))


def _taught(judge: Judge, questions: Questions, new_share: float) -> Judge:
    """A judge's odds are always those for as many joins as new names, whatever it is taught with."""
    features = questions.features[..., [questions.columns.index(name) for name in judge.columns]]
    offset, weights = np.float32(logit(new_share)), questions.weights(new_share)
    copies = (
        replace(member, shift=member.shift - offset).fitted(
            features, questions.valid, questions.right, weights, steps=_STEPS, rate=_RATE, seed=seed
        )
        for seed, member in enumerate(judge.members)
    )
    return Judge(
        judge.columns, [*judge.members, *(replace(each, shift=each.shift + offset) for each in copies)]
    )


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Each text's `chances` of joining its candidates, and of being `alike` with its peers."""

    chances: Floats
    alike: Floats

    @classmethod
    def reach(cls, evidence: Evidence, judges: dict[str, Judge], new_share: float | None) -> Self:
        def joining(rows: slice) -> Floats:
            columns = evidence.of_candidates(rows)
            return np.stack([_odds(judges[JOINS], columns), clashes(columns)], axis=-1)

        count, listed, peers = len(evidence.asked), evidence.shortlist, evidence.peers
        odds, clashing = np.moveaxis(in_batches(joining, count), -1, 0)
        share = _estimated_share(odds, listed.valid) if new_share is None else new_share
        chances = softmax(with_none(odds - logit(share), listed.valid))[:, :-1]
        alike = peers.cosines
        if alike.size:

            def pairing(rows: slice) -> Floats:
                columns = evidence.of_peers(rows)
                return np.where(clashes(columns), 0, expit(_odds(judges[SYNONYMS], columns)))

            alike = in_batches(pairing, count)
        chances = peers.pooled(listed.terms, chances, alike) * listed.valid
        return cls(np.where(clashing, chances.clip(max=_MOST_WITH_A_CLASH), chances), alike)


def _odds(judge: Judge, columns: Columns) -> Floats:
    features = stacked(columns, judge.columns).astype(np.float32)
    flat = features.reshape(-1, len(judge.columns))
    odds: Floats = np.mean([member.scores(flat) for member in judge.members], axis=0)
    return odds.reshape(features.shape[:-1])


def _estimated_share(odds: Floats, valid: Bools) -> float:
    """The share of new names that makes these odds likeliest, by expectation and maximisation.

    Joins that no text gives away look new, so the estimate is trusted only halfway from the usual share.
    """
    joining, share = (np.exp(odds.astype(np.float64).clip(max=30)) * valid).sum(axis=1), USUAL_NEW_SHARE
    for _ in range(200):
        expected = (share / (share + (1 - share) * joining)).sum()
        share = (expected + _USUAL_WORTH * USUAL_NEW_SHARE) / (len(joining) + _USUAL_WORTH)
    return float(expit((logit(share) + logit(USUAL_NEW_SHARE)) / 2))
