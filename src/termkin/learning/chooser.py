"""A small network that chooses one of several candidates, or none. It is fitted in seconds, in NumPy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Bools, Floats
from termkin.ranking.network import softmax

_BATCH = 128


@dataclass(frozen=True, eq=False)
class Chooser:
    """One hidden layer scores each candidate, and "none of these" scores 0. `vars` of it can be stored."""

    centre: Floats
    spread: Floats
    hidden: Floats
    bias: Floats
    output: Floats
    direct: Floats
    shift: Floats

    @classmethod
    def untrained(cls, features: Floats, valid: Bools, *, width: int = 48, seed: int = 0) -> Self:
        """With its inputs scaled to suit `features`, which is lists by candidates by columns."""
        rng, step = np.random.default_rng(seed), max(1, len(valid) // 5000)
        sample = features[::step][valid[::step]].astype(np.float32)
        columns = sample.shape[1]
        hidden, output = (rng.normal(0, shape[0] ** -0.5, shape) for shape in ((columns, width), (width,)))
        hidden[sample.std(axis=0) == 0] = 0  # A column that never varies here would be noise where it does.
        arrays = (hidden, np.zeros(width), output, np.zeros(columns), np.zeros(1))
        return cls(
            sample.mean(axis=0), sample.std(axis=0).clip(0.1), *(each.astype(np.float32) for each in arrays)
        )

    def fitted(
        self,
        features: Floats,
        valid: Bools,
        right: Bools,
        weights: Floats | None = None,
        *,
        steps: int = 600,
        rate: float = 1e-2,
        decay: float = 0.02,
        seed: int = 0,
    ) -> Self:
        """A copy after `steps` of AdamW. Any `right` candidate will do, and none is right if no cell is.

        Lists are drawn in proportion to `weights`.
        """
        rng = np.random.default_rng(seed)
        model = type(self)(**{name: array.copy() for name, array in vars(self).items()})
        parameters = (model.hidden, model.bias, model.output, model.direct, model.shift)
        moments = [(np.zeros_like(each), np.zeros_like(each)) for each in parameters]
        targets = np.column_stack([right & valid, ~(right & valid).any(axis=1)])
        odds = None if weights is None else weights.astype(np.float64) / weights.sum(dtype=np.float64)
        for step, batch in enumerate(rng.choice(len(valid), (steps, _BATCH), p=odds), 1):
            pace = rate * min(step / 20, 1, 2 * (1 - (step - 1) / steps))
            gradients = model._gradients(features[batch], valid[batch], targets[batch])
            for values, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                change = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
                values -= pace * (change + decay * values)
        return model

    def __call__(self, features: Floats, valid: Bools) -> Floats:
        """Each candidate's probability, with a last column for none. Rows sum to 1."""
        return softmax(with_none(self.scores(features), valid))

    def scores(self, features: Floats) -> Floats:
        """The log odds of each candidate against none."""
        return self._forward(features)[2]

    def _forward(self, features: Floats) -> tuple[Floats, Floats, Floats]:
        inputs = (features.astype(np.float32, copy=False) - self.centre) / self.spread
        active = np.maximum(inputs @ self.hidden + self.bias, 0)
        return inputs, active, active @ self.output + inputs @ self.direct + self.shift

    def _gradients(self, features: Floats, valid: Bools, targets: Bools) -> tuple[Floats, ...]:
        inputs, active, scores = self._forward(features[valid])
        cells = np.zeros(valid.shape, np.float32)
        cells[valid] = scores
        logits = with_none(cells, valid)
        errors = (softmax(logits) - softmax(np.where(targets, logits, -1e4)))[:, :-1][valid] / len(valid)
        back = errors[:, None] * self.output * (active > 0)
        return inputs.T @ back, back.sum(axis=0), errors @ active, errors @ inputs, errors.sum(keepdims=True)


def with_none(scores: Floats, valid: Bools) -> Floats:
    """Logits for the valid candidates, followed by 0 for none."""
    return np.pad(np.where(valid, scores, -1e4), ((0, 0), (0, 1)))
