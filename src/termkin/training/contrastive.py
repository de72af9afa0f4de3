"""The seeded, resumable loop that trains both encoders."""

import json
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.nn import functional

from termkin.errors import InputError
from termkin.learning.triples import Batch, Triples
from termkin.storage import atomic_write

CHECKPOINT = "checkpoint.safetensors"
_STEPS_BETWEEN_REPORTS = 50
_SECONDS_BETWEEN_CHECKPOINTS = 60

log = logging.getLogger("termkin")


class Learner(Protocol):
    def embed(self, texts: list[str]) -> torch.Tensor: ...

    def update(self, rate: float) -> None:
        """Apply the gradients of the last `embed`."""

    def state(self) -> dict[str, torch.Tensor]:
        """Every tensor that training changes, so that copying into them restores a run."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    rate: float
    scale: float
    seed: int
    shares: Mapping[str, float]


def train(learner: Learner, triples: Triples, schedule: Schedule, folder: Path, run: str) -> None:
    """Train, going on from the checkpoint in `folder` if the same `run` left one."""
    checkpoint = folder / CHECKPOINT
    first = _restore(learner, checkpoint, run) if checkpoint.exists() else 0
    saved, losses = time.monotonic(), []
    for step in range(first, schedule.steps):
        # Each step has its own stream, so a resumed run draws the batches that it would have drawn.
        rng = np.random.default_rng([schedule.seed, step])
        loss = _loss(learner, triples.batch(schedule.batch_size, schedule.shares, rng), schedule.scale)
        torch.autograd.backward(loss)
        progress = (step + 0.5) / schedule.steps
        learner.update(schedule.rate * min(progress / 0.04, 1 - progress))
        losses.append(loss.item())
        if step == first or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            with atomic_write(checkpoint) as draft:
                save_file(learner.state(), draft, {"run": json.dumps([run, step + 1])})
            saved = time.monotonic()
        if (step + 1) % _STEPS_BETWEEN_REPORTS == 0:
            log.info("step %d of %d, loss %.3f", step + 1, schedule.steps, np.mean(losses))
            losses.clear()


def _loss(learner: Learner, batch: Batch, scale: float) -> torch.Tensor:
    vectors = functional.normalize(learner.embed(batch.texts + batch.targets))
    size = len(batch.texts)
    logits = (scale * vectors[:size]) @ vectors[size:].T
    logits = logits.masked_fill(torch.from_numpy(batch.ignored).to(logits.device), -1e4)
    return functional.cross_entropy(logits, torch.arange(size, device=logits.device))


def _restore(learner: Learner, checkpoint: Path, run: str) -> int:
    with safe_open(checkpoint, "pt") as file:
        its_run, step = json.loads(file.metadata()["run"])
    if its_run != run:
        raise InputError(f"{checkpoint}: left by a run with other data or settings; delete it to start anew")
    stored = load_file(checkpoint)
    with torch.no_grad():
        for name, tensor in learner.state().items():
            tensor.copy_(stored[name])
    log.info("resuming after step %d", step)
    return int(step)
