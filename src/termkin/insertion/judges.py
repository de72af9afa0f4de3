"""The models that decide: fitted on real releases, then to the vocabulary at hand."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save
from scipy.special import logit

from termkin.arrays import Bools, Floats, Ints
from termkin.encoders.models import SHIPPED, Model
from termkin.insertion.evidence import Evidence
from termkin.insertion.held_out import NEW, HeldOut
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Wording
from termkin.kinship.judge import Judge, read_judges, write_judges
from termkin.learning.trees import Trees
from termkin.retrieval.search import Search
from termkin.retrieval.stored import stored_folder

USUAL_NEW_SHARE = 0.7

_KIND = "inserter"
_TREES = "trees.safetensors"
_QUESTIONS = 3000
_FEWEST_OF_A_KIND = 50
_STEPS, _RATE = 40, 5e-4  # More than this fits the held-out names, and real ones worse.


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
        columns, listed = evidence.of_candidates(slice(1)).columns, evidence.shortlist
        values = np.concatenate(evidence.in_batches(lambda rows: evidence.of_candidates(rows).values))
        features = values.reshape(*listed.terms.shape, -1)
        return cls(columns, features, listed.valid, listed.terms == gold[:, None], gold == NEW)

    def weights(self, new_share: float) -> Floats:
        """They add up to 1, of which the new names have this share."""
        news = int(self.is_new.sum())
        return np.where(self.is_new, new_share / news, (1 - new_share) / (len(self.is_new) - news))


@dataclass(frozen=True, eq=False)
class Judges:
    """`joins` and then `trees` weigh a name's candidates, and `synonyms` its peers.

    Odds are always those for the usual share of new names.
    """

    joins: Judge
    synonyms: Judge
    trees: Trees
    tree_columns: list[str]

    @classmethod
    def open(cls, folder: Path) -> Self:
        model = Model.open(folder)
        trees = Trees(**model.read(_TREES, load_file))
        return cls(**read_judges(model), trees=trees, tree_columns=model.settings["tree_columns"])

    def save(self, folder: Path, settings: dict[str, object]) -> None:
        (folder / _TREES).write_bytes(save(vars(self.trees)))
        judges = {"joins": self.joins, "synonyms": self.synonyms}
        write_judges(folder, _KIND, judges, settings | {"tree_columns": self.tree_columns})

    @classmethod
    def adapted(cls, wording: Wording, search: Search, new_share: float) -> Self:
        """The shipped ones, and copies that have learned from held-out names, that share of them new."""

        def build(folder: Path) -> None:
            judges, news = cls.open(SHIPPED / _KIND), round(_QUESTIONS * new_share)
            held = HeldOut.draw(wording, _QUESTIONS - news, news, np.random.default_rng(0))
            if np.bincount(held.gold == NEW, minlength=2).min() >= _FEWEST_OF_A_KIND:
                rest = Vocabulary(wording, search, held.kept)
                questions = Questions.of(Evidence(wording.names(held.asked), rest, held_out=True), held.gold)
                judges = replace(judges, joins=_taught(judges.joins, questions, new_share))
            judges.save(folder, {})

        key = wording.index.names.key, wording.index.encoder.fingerprint, new_share
        return cls.open(stored_folder(build, _KIND, Model.open(SHIPPED / _KIND).fingerprint, *key))


def _taught(judge: Judge, questions: Questions, new_share: float) -> Judge:
    features = questions.features[..., [questions.columns.index(name) for name in judge.columns]]
    offset, weights = np.float32(logit(new_share) - logit(USUAL_NEW_SHARE)), questions.weights(new_share)
    copies = (
        replace(member, shift=member.shift - offset).fitted(
            features, questions.valid, questions.right, weights, steps=_STEPS, rate=_RATE, seed=seed
        )
        for seed, member in enumerate(judge.members)
    )
    return Judge(
        judge.columns, [*judge.members, *(replace(each, shift=each.shift + offset) for each in copies)]
    )
