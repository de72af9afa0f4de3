"""Fitting the judges of equivalence and of parenthood to alignment tasks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ragged, among, marked
from termkin.encoders.static import StaticEncoder
from termkin.kinship import equivalents, parents
from termkin.kinship.judge import Aligner, Judge, Pairs
from termkin.kinship.pairing import Pairing
from termkin.learning.chooser import Chooser
from termkin.learning.references import subsumptions
from termkin.ranking.calibration import Calibration
from termkin.training.alignment_tasks import Task

_LISTS_A_TASK = 1200


@dataclass(frozen=True, eq=False)
class Lesson:
    """Lists of candidates, as a `Chooser` learns from them."""

    features: Floats
    valid: Bools
    right: Bools

    @classmethod
    def of(cls, pairs: Pairs, columns: list[str], right: Bools, merit: Floats, width: int) -> Self:
        """For some of the classes `a`, their best `width` pairs by `merit`."""
        order = np.argsort(-merit, kind="stable")
        subjects, rows = np.unique(pairs.a[order], return_inverse=True)
        cells = Ragged.from_pairs(rows, order, len(subjects)).padded(width)
        cells = np.random.default_rng(0).permutation(cells)[:_LISTS_A_TASK]
        return cls(pairs.table(columns)[cells], cells >= 0, right[cells])


def taught(columns: list[str], lessons: Sequence[Lesson], steps: int, members: int) -> Judge:
    """A short lesson counts for more than its length, or large ontologies would be all that is learned."""
    features, valid, right = (
        np.concatenate([getattr(each, part) for each in lessons]) for part in vars(lessons[0])
    )
    weights = np.concatenate([np.full(len(each.valid), (len(each.valid) + 1) ** -0.4) for each in lessons])
    starts = [Chooser.untrained(features, valid, seed=seed) for seed in range(members)]
    return Judge(
        columns,
        [
            start.fitted(features, valid, right, weights, steps=steps, rate=5e-3, seed=seed)
            for seed, start in enumerate(starts)
        ],
    )


def uncalibrated(encoder: StaticEncoder, judges: dict[str, Judge]) -> Aligner:
    return Aligner(encoder, judges, dict.fromkeys(judges, Calibration(1, 0, 1)))


def train_equivalents(paired: Sequence[tuple[Task, Pairing]], members: int, steps: int) -> dict[str, Judge]:
    def judge(merit: str, width: int, members: int) -> Judge:
        columns, lessons = described[0].columns, []
        for (task, _), pairs in zip(paired, described, strict=True):
            right, judged = among(pairs.keys, task.answers), np.concatenate(task.judged)
            for seen in (pairs, pairs.flipped()):
                own = judged[seen.a]
                lessons.append(Lesson.of(seen[own], columns, right[own], seen[own].column(merit), width))
        return taught(columns, lessons, steps, members)

    described = [pairing.candidates.described(pairing.describe) for _, pairing in paired]
    first = judge("closest", 10, members)
    for number, ((_, pairing), pairs) in enumerate(zip(paired, described, strict=True)):
        odds = equivalents.both_ways(first, pairs)
        kept = equivalents.contenders(pairs, odds)
        described[number] = equivalents.in_context(pairing, pairs[kept], odds[:, kept])
    return {equivalents.BY_NAMES: first, equivalents.IN_CONTEXT: judge("odds_a", 6, members)}


def relabelled(task: Task, aligner: Aligner) -> Task:
    """With the aligner's surest answers, either way, as its labels."""
    found = equivalents.find_equivalents(Pairing(task.source, task.target, aligner.encoder), aligner)
    pairs, chances = Pairs.of(found["a"].to_numpy(), found["b"].to_numpy()), found["merit"].to_numpy()
    sure, possible = pairs[chances > 0.8], pairs[chances > 0.3]
    split, count = len(task.source), len(task.source) + len(task.target)
    judged = marked(count, np.append(sure.a, sure.b)) | ~marked(count, np.append(possible.a, possible.b))
    return replace(task, sources=sure.a, targets=sure.b - split, judged=(judged[:split], judged[split:]))


def without_equivalents(task: Task, share: float, rng: np.random.Generator) -> Task:
    """A task whose answers are parents: about that share of the equivalents are left out of the target."""
    pairs = pl.DataFrame({"source": task.sources, "target": task.targets})
    pairs, deleted = subsumptions(pairs.filter(rng.random(len(pairs)) < share), task.target, 0)
    sources, targets = pairs["source"].to_numpy(), pairs["target"].to_numpy()
    task = replace(
        task, sources=sources, targets=targets, judged=(marked(len(task.source), sources), task.judged[1])
    )
    return task.within(np.ones(len(task.source), bool), ~deleted)


def train_parents(tasks: Iterable[Task], aligner: Aligner, members: int, steps: int) -> dict[str, Judge]:
    def judge(merit: str, width: int, members: int) -> Judge:
        columns, lessons = described[0][2].columns, []
        for task, _, pairs in described:
            own = pairs[task.judged[0][pairs.a]]
            lessons.append(Lesson.of(own, columns, among(own.keys, task.answers), own.column(merit), width))
        return taught(columns, lessons, steps, members)

    described: list[tuple[Task, parents.Votes, Pairs]] = []
    for task in tasks:
        pairing = Pairing(task.source, task.target, aligner.encoder)
        found = equivalents.find_equivalents(pairing, aligner)
        mates = equivalents.likely_mates(
            len(pairing.pool), *(found[name].to_numpy() for name in ("a", "b", "merit"))
        )
        sources = pairing.pool.sides[0]
        votes = parents.Votes(pairing, sources[(mates[sources] < 0) | task.judged[0][sources]], mates)
        described.append((task, votes, votes.candidates().described(votes.describe)))
    first = judge("centres", parents.CANDIDATES, members)
    for number, (task, votes, pairs) in enumerate(described):
        odds = first(pairs)
        kept = parents.contenders(pairs, odds)
        described[number] = task, votes, votes.in_context(pairs[kept], odds[kept], np.ones(kept.sum(), bool))
    return {parents.BY_VOTES: first, parents.IN_CONTEXT: judge("odds", parents.CONTENDERS, members)}
