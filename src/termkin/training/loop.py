"""The seeded, resumable loop that trains every encoder."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from termkin.errors import InputError
from termkin.storage import atomic_write
from termkin.training.folders import CHECKPOINT

_REPORTS = 20
_SECONDS_BETWEEN_CHECKPOINTS = 60

log = logging.getLogger("termkin")


class Learner(Protocol):
    def update(self, rate: float) -> None:
        """Apply the gradients of the last loss."""

    def state(self) -> dict[str, torch.Tensor]:
        """Every tensor that training changes, so that copying into them restores a run."""


class EncoderLearner(Learner, Protocol):
    def embed(self, texts: list[str]) -> torch.Tensor: ...

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    rate: float
    seed: int = 0

    def given(self, steps: int | None, batch_size: int | None, seed: int) -> Self:
        return replace(self, steps=steps or self.steps, batch_size=batch_size or self.batch_size, seed=seed)


def train(
    learner: Learner,
    loss_of_batch: Callable[[np.random.Generator], torch.Tensor],
    schedule: Schedule,
    folder: Path,
    run: str,
) -> None:
    """Train, going on from the checkpoint in `folder` if the same `run` left one."""
    checkpoint = folder / CHECKPOINT
    first = _restore(learner, checkpoint, run) if checkpoint.exists() else 0
    saved, losses = time.monotonic(), []
    for step in range(first, schedule.steps):
        # Each step has its own stream, so a resumed run draws the batches that it would have drawn.
        loss = loss_of_batch(np.random.default_rng([schedule.seed, step]))
        torch.autograd.backward(loss)
        progress = (step + 0.5) / schedule.steps
        learner.update(schedule.rate * min(progress / 0.04, 1 - progress))
        losses.append(loss.item())
        if step == first or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            with atomic_write(checkpoint) as draft:
                save_file(learner.state(), draft, {"run": json.dumps([run, step + 1])})
            saved = time.monotonic()
        if (step + 1) % max(10, schedule.steps // _REPORTS) == 0:
            log.info("step %d of %d, loss %.3f", step + 1, schedule.steps, np.mean(losses))
            losses.clear()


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


class Adam:
    """A `Learner` for dense weights. Those whose name ends in a key of `boosts` take larger steps."""

    def __init__(self, weights: dict[str, torch.Tensor], boosts: dict[str, float]) -> None:
        self._weights = weights
        groups = [
            {"params": [part], "boost": next((by for end, by in boosts.items() if name.endswith(end)), 1)}
            for name, part in weights.items()
        ]
        self._optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        # A step that moves nothing creates the moments, which a checkpoint can then be copied into.
        for part in weights.values():
            part.grad = torch.zeros_like(part)
        self.update(0)

    def update(self, rate: float) -> None:
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["boost"]
        self._optimiser.step()
        self._optimiser.zero_grad()

    def state(self) -> dict[str, torch.Tensor]:
        moments = {
            f"{name}.{key}": moment
            for name, part in self._weights.items()
            for key, moment in self._optimiser.state[part].items()
        }
        return self._weights | moments
