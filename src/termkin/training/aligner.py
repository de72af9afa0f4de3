"""Fitting the judges of equivalence and of parenthood to alignment tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from termkin.arrays import Bools, Floats, Ragged, marked
from termkin.encoders.static import StaticEncoder
from termkin.kinship import equivalents
from termkin.kinship.judge import Aligner, Judge, Pairs
from termkin.kinship.pairing import Pairing
from termkin.kinship.votes import CANDIDATES, Votes
from termkin.learning.chooser import Chooser
from termkin.ranking.calibration import Calibration
from termkin.training.alignment_tasks import Task

_LISTS_A_TASK = 1200


@dataclass(frozen=True, eq=False)
class Lesson:
    """Lists of candidates, as a `Chooser` learns from them."""

    columns: list[str]
    features: Floats
    valid: Bools
    right: Bools

    @classmethod
    def of(cls, pairs: Pairs, columns: list[str], right: Bools, merit: str, width: int) -> Self:
        """For some of the classes `a`, their best `width` pairs by the column `merit`."""
        order = np.argsort(-pairs.column(merit), kind="stable")
        subjects, rows = np.unique(pairs.a[order], return_inverse=True)
        cells = Ragged.from_pairs(rows, order, len(subjects)).padded(width)
        cells = np.random.default_rng(0).permutation(cells)[:_LISTS_A_TASK]
        return cls(columns, pairs.table(columns)[cells], cells >= 0, right[cells])


@dataclass(frozen=True)
class Schedule:
    members: int
    steps: int
    decay: float

    def taught(self, lessons: Sequence[Lesson]) -> Judge:
        """A short lesson counts for more than its length, or only large ontologies would be learned."""
        parts = zip(*((each.features, each.valid, each.right) for each in lessons), strict=True)
        features, valid, right = map(np.concatenate, parts)
        lengths = np.array([len(each.valid) for each in lessons])
        weights = ((lengths + 1) ** -0.4).repeat(lengths)
        members = [
            Chooser.untrained(features, valid, seed=seed).fitted(
                features, valid, right, weights, steps=self.steps, rate=5e-3, decay=self.decay, seed=seed
            )
            for seed in range(self.members)
        ]
        return Judge(lessons[0].columns, [averaged(members)])


def averaged(members: Sequence[Chooser]) -> Chooser:
    """One wide network, which is quicker than its members. They must scale their inputs alike."""
    return replace(
        members[0],
        hidden=np.hstack([each.hidden for each in members]),
        bias=np.hstack([each.bias for each in members]),
        output=np.hstack([each.output for each in members]) / len(members),
        direct=np.mean([each.direct for each in members], axis=0),
        shift=np.mean([each.shift for each in members], axis=0),
    )


def uncalibrated(encoder: StaticEncoder, judges: dict[str, Judge]) -> Aligner:
    return Aligner(encoder, judges, dict.fromkeys(judges, Calibration(1, 0, 1)))


def train_equivalents(paired: Sequence[tuple[Task, Pairing]], schedule: Schedule) -> dict[str, Judge]:
    def judge(merit: str, width: int) -> Judge:
        lessons = []
        for (task, _), pairs in zip(paired, described, strict=True):
            right, judged = pairs.is_in(task.answers), np.concatenate(task.judged)
            for seen in (pairs, pairs.flipped()):
                own = judged[seen.a]
                lessons.append(Lesson.of(seen[own], pairs.columns, right[own], merit, width))
        return schedule.taught(lessons)

    described = [pairing.described() for _, pairing in paired]
    first = judge("closest", 10)
    for number, ((_, pairing), pairs) in enumerate(zip(paired, described, strict=True)):
        odds = equivalents.both_ways(first, pairs)
        kept = equivalents.contenders(pairs, odds)
        described[number] = equivalents.in_context(pairing, pairs[kept], odds[:, kept])
    return {equivalents.BY_NAMES: first, equivalents.IN_CONTEXT: judge("odds_a", 6)}


def relabelled(task: Task, aligner: Aligner) -> Task:
    """With the aligner's surest answers, either way, as its labels."""
    found = equivalents.find_equivalents(Pairing(task.source, task.target, aligner.encoder), aligner)
    pairs, chances = Pairs.from_frame(found), found["merit"].to_numpy()
    sure, possible = pairs[chances > 0.8], pairs[chances > 0.3]
    split, count = len(task.source), len(task.source) + len(task.target)
    judged = marked(count, np.append(sure.a, sure.b)) | ~marked(count, np.append(possible.a, possible.b))
    return replace(task, sources=sure.a, targets=sure.b - split, judged=(judged[:split], judged[split:]))


def parents_lesson(task: Task, aligner: Aligner) -> Lesson:
    pairing = Pairing(task.source, task.target, aligner.encoder)
    found = equivalents.find_equivalents(pairing, aligner)
    mates = equivalents.likely_mates(len(pairing.pool), Pairs.from_frame(found), found["merit"].to_numpy())
    sources = pairing.pool.sides[0]
    votes = Votes(pairing, sources[task.judged[0][sources]], mates)
    pairs = votes.candidates().described(votes.describe)
    return Lesson.of(pairs, pairs.columns, pairs.is_in(task.answers), "centres", CANDIDATES)
