"""The loss that draws a text towards a name that fits it, and away from the others of its batch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from termkin.learning.triples import Triples
from termkin.training.loop import EncoderLearner, Schedule


@dataclass(frozen=True, kw_only=True)
class Contrastive(Schedule):
    scale: float
    shares: Mapping[str, float]

    def loss(self, learner: EncoderLearner, triples: Triples, rng: np.random.Generator) -> torch.Tensor:
        batch = triples.batch(self.batch_size, self.shares, rng)
        vectors = functional.normalize(learner.embed(batch.texts + batch.targets))
        size = len(batch.texts)
        logits = (self.scale * vectors[:size]) @ vectors[size:].T
        logits = logits.masked_fill(torch.from_numpy(batch.ignored).to(logits.device), -1e4)
        return functional.cross_entropy(logits, torch.arange(size, device=logits.device))
