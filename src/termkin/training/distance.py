"""Training the cross-encoder that predicts the steps between two terms."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from termkin.encoders.cross import CrossEncoder
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.errors import needs_extra
from termkin.learning.distances import MOST_STEPS, Distances
from termkin.learning.pairs import Pairs
from termkin.storage import digest
from termkin.training.corpus import Corpus, agreement
from termkin.training.folders import CHECKPOINT, DRAFTS, check_folder, install, write_card
from termkin.training.material import Material, own_encoder

with needs_extra("train"):
    import torch
    from torch.nn import functional

    from termkin.training.loop import Schedule, train
    from termkin.training.transformer import CrossLearner

_SCHEDULE = Schedule(steps=5000, batch_size=32, rate=1e-4)
_RESCALED_ON = 128
_CHECKED = 1000


def train_distance(
    material: Material,
    output: Path,
    *,
    base: str,
    static: Path | None = None,
    under: Sequence[str] = (),
    steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> pl.DataFrame:
    """Train into `output`, with a copy of the `static` first stage, and give the scores on held-out terms.

    The same call resumes a run that was interrupted.
    """
    check_folder(output, "distance", [base, static])
    schedule, first_stage = _SCHEDULE.given(steps, batch_size, seed), own_encoder("static", static)
    corpus = Corpus.of_terms(material, under=under)
    settings = {"base": base, **asdict(schedule), **corpus.settings, "measure": f"steps, up to {MOST_STEPS}"}
    pairs, learner = Pairs.split(corpus.items, "texts", seed), CrossLearner(base, device, seed)
    distances = Distances(pairs, material.ontology.hierarchy, StaticEncoder(first_stage))
    rng = np.random.default_rng(seed)
    learner.rescale(*distances.draw(pairs.learned, _RESCALED_ON, rng))
    check, true = distances.draw(pairs.checked, min(_CHECKED, 10 * len(pairs.checked)), rng)
    with torch.no_grad():
        before = learner.steps(check).cpu().numpy()

    def loss(rng: np.random.Generator) -> torch.Tensor:
        """Near terms count for more, as it is among them that a second stage chooses."""
        texts, steps = distances.draw(pairs.learned, schedule.batch_size, rng)
        predicted = learner.steps(texts)
        targets = torch.from_numpy(steps).to(predicted)
        return (functional.smooth_l1_loss(predicted, targets, reduction="none") / (1 + targets).sqrt()).mean()

    draft, started = output / DRAFTS / digest(settings, corpus.fingerprint), time.process_time()
    train(learner, loss, schedule, draft, first_stage.fingerprint)
    seconds = round(time.process_time() - started)
    (draft / CHECKPOINT).unlink()
    learner.save(draft)
    shutil.copytree(first_stage.folder, draft / "static", dirs_exist_ok=True)
    after = CrossEncoder(Model.seal(draft, "distance", settings)).steps(
        *map(pl.Series, zip(*check, strict=True))
    )
    scores = {"base": base, "pairs": len(true), "pearson_before": agreement(before, true)["pearson"]}
    scores |= agreement(after, true) | {"mean_error": round(float(np.abs(after - true).mean()), 2)}
    table = pl.DataFrame(scores | {"cpu_seconds": seconds})
    write_card(draft, "distance", settings, table)
    install(draft, output)
    return table
