"""Training the ranker, into a model folder that also holds its encoders."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.errors import InputError, needs_extra
from termkin.ranking import second_opinion
from termkin.ranking.calibration import Calibration
from termkin.ranking.network import predict, stacked
from termkin.ranking.popularity import Popularity
from termkin.ranking.ranker import Ranker
from termkin.ranking.second_opinion import SecondOpinion, doubtful
from termkin.storage import scratch_cache
from termkin.training.examples import Examples, all_questions, examples
from termkin.training.folders import check_folder, write_card
from termkin.training.material import Material, own_encoder

with needs_extra("train"):
    from termkin.training.fitting import Pooled, Weights, fit
    from termkin.training.relations import fit_relations

_MEMBERS = 4
_FOLDS = 8
_EPOCHS = 6
_FEWEST_QUESTIONS = 100

log = logging.getLogger("termkin")


def train_ranker(
    material: Material,
    output: Path,
    *,
    static: Path | None = None,
    transformer: Path | None = None,
    uncurated: Sequence[str] = (),
    seed: int = 0,
) -> Model:
    """Train a ranker for the given encoders, or for the shipped ones.

    `uncurated` names those of the material's files that have no say in the confidence.
    """
    check_folder(output, "ranker")
    encoders = [own_encoder("static", static), own_encoder("transformer", transformer)]
    pool = gather(material, *encoders, seed=seed)
    settings = {"seed": seed, **material.describe(), "uncurated": list(uncurated)}
    return fit_ranker(pool, np.arange(len(pool.lots)), encoders, output, settings)


def gather(material: Material, static: Model, transformer: Model, *, seed: int) -> Pooled:
    """Every question's candidates, with the transformer's opinion wherever a first ranker is in doubt."""
    encoder, popularity = StaticEncoder(static), Popularity(static)
    with scratch_cache():
        parts: list[Examples] = []
        for questions in all_questions(material, seed):
            log.info("Asking %d questions (%s)", len(questions.texts), questions.kind)
            parts += examples(questions, encoder, popularity)
        if sum(len(part.lots) for part in parts) < _FEWEST_QUESTIONS:
            raise InputError(
                f"too little to train a ranker on: it needs at least {_FEWEST_QUESTIONS} questions"
            )
        pool = Pooled.of(parts)
        first = fit(pool, np.flatnonzero(~pool.stale), epochs=1, seed=seed)
        log.info("Asking the transformer about doubtful texts")
        second = SecondOpinion(transformer)
        return Pooled.of([_with_opinion(part, first, second) for part in parts])


def fit_ranker(
    pool: Pooled,
    rows: Ints,
    encoders: Sequence[Model],
    output: Path,
    settings: dict[str, Any],
    count: int = _MEMBERS,
) -> Model:
    members = []
    for member in range(count):
        log.info("Fitting network %d of %d", member + 1, count)
        own = _balanced(pool, rows[pool.lots[rows] % _FOLDS != member], member)
        members.append(fit(pool, own, _EPOCHS, settings["seed"] + member))
    calibration = calibrate(members, pool, rows, settings["uncurated"])
    output.mkdir(parents=True, exist_ok=True)
    for encoder in encoders:
        if encoder.folder.resolve() != (output / encoder.kind).resolve():
            shutil.copytree(encoder.folder, output / encoder.kind, dirs_exist_ok=True)
    Ranker.save(output, members, fit_relations(pool, rows, settings["seed"]))
    fitted = {"questions": len(rows), "calibration": asdict(calibration), "columns": pool.columns}
    model = Model.seal(output, "ranker", settings | fitted)
    write_card(output, model.kind, model.settings)
    return model


def calibrate(members: Sequence[Weights], pool: Pooled, rows: Ints, uncurated: Sequence[str]) -> Calibration:
    """Each member left out one fold. Its answers there calibrate the whole, to curators' rows if any."""
    curated = rows[pool.curated[rows] & ~pool.files.is_in(uncurated).to_numpy()[rows]]
    rows, shares, right = curated if len(curated) else rows, [], []
    for fold, member in enumerate(members):
        checked = rows[pool.lots[rows] % _FOLDS == fold]
        predicted = shares_of([member], pool, checked)[:, :-1]
        shares.append(predicted.max(axis=1))
        right.append(pool.right[checked, predicted.argmax(axis=1)])
    return Calibration.fit(np.concatenate(shares), np.concatenate(right))


def _balanced(pool: Pooled, rows: Ints, member: int) -> Ints:
    """A member's rows: no stale ones, small curated sources twice, and half of the made questions.

    Otherwise the largest source would set the habits, and made questions would drown real ones.
    """
    sizes = pool.files.to_frame("file").select(pl.len().over("file")).to_series().to_numpy() * pool.curated
    rows = rows[~pool.stale[rows] & (pool.curated[rows] | (rows % 2 == member % 2))]
    return np.concatenate([rows, rows[pool.curated[rows] & (sizes[rows] < sizes.max() / 2)]])


def shares_of(members: Sequence[Weights], pool: Pooled, rows: Ints) -> Floats:
    batches = np.array_split(rows, len(rows) // 500 + 1)
    return np.concatenate([predict(members, pool.lists[batch], pool.word_vectors) for batch in batches])


def _with_opinion(part: Examples, first: Weights, second: SecondOpinion) -> Examples:
    asked = doubtful(predict([first], part.lists, part.word_vectors)[:, :-1])
    columns = second.columns(part.queries, part.candidates, part.index, asked) if asked.any() else {}
    opinion = stacked(columns, second_opinion.COLUMNS, asked.shape).astype(np.float16)
    lists = replace(part.lists, pairs=np.concatenate([part.lists.pairs, opinion], axis=2))
    return replace(part, lists=lists, columns=part.columns + second_opinion.COLUMNS)
