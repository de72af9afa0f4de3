"""Tuning encoders so that their cosine follows a measure of similarity, and keeping the best."""

import json
import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from termkin.arrays import Floats
from termkin.encoders.models import MANIFEST, SHIPPED, Model
from termkin.encoders.pooling import Pooling
from termkin.engine.methods import Method
from termkin.errors import InputError, needs_extra
from termkin.learning.pairs import Batch, HoldOut, Pairs
from termkin.retrieval.vectors import Vectors
from termkin.storage import atomic_write, digest
from termkin.training.corpus import Corpus, agreement
from termkin.training.folders import CHECKPOINT, DRAFTS, check_folder, install, write_card

with needs_extra("train"):
    import torch
    from torch.nn import functional

    from termkin.training.headed import HeadedLearner
    from termkin.training.loop import EncoderLearner, Schedule, train

STATIC = "static"
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 25, 200, 10_000
_STATIC_BATCH = 384
_USUAL_LENGTH = 64
_SCORES = "scores.json"

log = logging.getLogger("termkin")


@dataclass(frozen=True)
class Trial:
    """Only a transformer has a `pooling` and a `max_length` in tokens."""

    base: str
    pooling: Pooling | None = None
    max_length: int | None = None

    @classmethod
    def every(cls, bases: Sequence[str], poolings: Sequence[str], lengths: Sequence[int]) -> list["Trial"]:
        chosen = [Pooling.parse(name) for name in poolings] or [Pooling.MEAN]
        trials: list[Trial] = []
        for base in bases or [STATIC]:
            shapes = [(pooling, length) for pooling in chosen for length in lengths or [_USUAL_LENGTH]]
            trials += [cls(base)] if _static(base) else [cls(base, *shape) for shape in shapes]
        if (poolings or lengths) and not any(trial.pooling for trial in trials):
            raise InputError("pooling and length apply only to a transformer, given as the base")
        return list(dict.fromkeys(trials))

    def schedule(self, texts: int) -> Schedule:
        if self.pooling:
            return Schedule(steps=1000, batch_size=64, rate=1.5e-4)
        steps = min(max(_PASSES * texts // _STATIC_BATCH, _FEWEST_STEPS), _MOST_STEPS)
        return Schedule(steps, _STATIC_BATCH, rate=0.015)

    def learner(self, device: str, seed: int) -> EncoderLearner:
        if static := _static(self.base):
            return HeadedLearner(static, device, seed)
        from termkin.training.base_model import Pretrained  # Slow to import.
        from termkin.training.transformer import SentenceLearner

        assert self.pooling and self.max_length
        return SentenceLearner(Pretrained(self.base, device, seed=seed), self.pooling, self.max_length)


def train_similarity(
    corpus: Corpus,
    output: Path,
    *,
    bases: Sequence[str] = (),
    poolings: Sequence[str] = (),
    lengths: Sequence[int] = (),
    hold_out: HoldOut | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> pl.DataFrame:
    """Train every combination, keep the best in `output`, and give their scores on what was held out.

    The same call resumes a run that was interrupted.
    """
    check_folder(output, "similarity", bases)
    trials, pairs = Trial.every(bases, poolings, lengths), Pairs.split(corpus.items, hold_out, seed)
    check = pairs.check()
    if len(trials) > 1:
        if not check.used.any():
            raise InputError("several models can be compared only if something is held out")
        for trial in trials:  # A base that cannot be used should not show only after hours.
            trial.learner("cpu", seed)
    lines, drafts = [], []
    for trial in trials:
        schedule = trial.schedule(len(corpus.items.texts)).given(steps, batch_size, seed)
        settings = asdict(trial) | asdict(schedule) | {"hold_out": pairs.hold_out} | corpus.settings
        draft = output / DRAFTS / digest(settings, corpus.fingerprint)
        if not (draft / _SCORES).exists():
            log.info("Tuning %s", ", ".join(str(part) for part in asdict(trial).values() if part))
            scores = _tune(trial.learner(device, seed), pairs, check, schedule, settings, draft, device)
            with atomic_write(draft / _SCORES) as file:
                file.write_text(json.dumps(scores))
        lines.append(asdict(trial) | json.loads((draft / _SCORES).read_text()))
        drafts.append((draft, settings))
    best = int(np.argmax([line["pearson"] or 0 for line in lines]))
    table = pl.DataFrame(lines, schema_overrides={"pooling": pl.String, "max_length": pl.Int64}).with_columns(
        kept=pl.int_range(pl.len()) == best
    )
    draft, settings = drafts[best]
    (draft / _SCORES).unlink()
    write_card(draft, "similarity", settings, table if check.used.any() else None)
    install(draft, output)
    return table


def _tune(
    learner: EncoderLearner,
    pairs: Pairs,
    check: Batch,
    schedule: Schedule,
    settings: dict[str, Any],
    draft: Path,
    device: str,
) -> dict[str, Any]:
    def cosines(vectors: Floats) -> Floats:
        return Vectors.of(vectors).cosines(Vectors.of(vectors))[check.used]

    before = after = targets = check.targets[check.used]
    if len(targets):
        with torch.no_grad():
            before = cosines(learner.embed(check.texts).cpu().numpy())
    started = time.process_time()
    train(learner, partial(_loss, learner, pairs, schedule.batch_size), schedule, draft, draft.name)
    seconds = round(time.process_time() - started)
    (draft / CHECKPOINT).unlink()
    learner.save(draft)
    if isinstance(learner, HeadedLearner):
        Model.seal(draft, "similarity", settings)
    if len(targets) and (saved := Method.choose("default", draft, None, device).encoder()):
        after = cosines(saved.encode(check.texts))
    return {
        "pairs": len(targets),
        "pearson_before": agreement(before, targets)["pearson"],
        **agreement(after, targets),
        "factor": round(float(after @ targets / (after @ after)), 3) if after.any() else None,
        "cpu_seconds": seconds,
    }


def _loss(learner: EncoderLearner, pairs: Pairs, size: int, rng: np.random.Generator) -> torch.Tensor:
    """The share of the targets' squares that a multiple of the cosines leaves unexplained, in percent.

    Most of a text's similarity to itself is shared with no other text. If cosines had to equal the targets,
    that part would have to hide in the same few hundred dimensions, as noise in every other pair.
    """
    batch = pairs.batch(size, rng)
    vectors = functional.normalize(learner.embed(batch.texts))
    used = torch.from_numpy(batch.used).to(vectors.device)
    cosines, targets = (vectors @ vectors.T) * used, torch.from_numpy(batch.targets).to(vectors.device) * used
    fit = functional.cosine_similarity(cosines.flatten(), targets.flatten(), dim=0)
    return 100 * (1 - fit * fit.abs())


def _static(base: str) -> Model | None:
    """The model that `base` names, unless that is a transformer."""
    folder = SHIPPED / STATIC if base == STATIC else Path(base)
    model = Model.open(folder) if (folder / MANIFEST).exists() else None
    return None if model is None or model.kind == "transformer" else model
