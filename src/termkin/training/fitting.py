"""Fitting the ranker's network to candidate lists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import polars as pl
import torch

from termkin.arrays import Bools, Floats, Ints
from termkin.ranking import second_opinion
from termkin.ranking.network import Lists, forward, layer_sizes
from termkin.text.normalise import distinct
from termkin.training.examples import Answered, Examples

_BATCH = 64
_RATE = 2e-3
_DECAY = 0.3
_WORD_DROPOUT = 0.2
_PREFIX_DROPOUT = 0.25
_POPULARITY_DROPOUT = 0.1
_OPINION_DROPOUT = 0.35

Weights = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Pooled(Answered):
    """All examples as one set of lists, with one table of words."""

    kinds: pl.Series

    @property
    def files(self) -> pl.Series:
        """The file that each curated question is from, whichever form of the ontology it was asked of."""
        return self.kinds.str.split(", plain").list.first()

    @classmethod
    def of(cls, parts: Sequence[Examples]) -> Self:
        _, places = distinct(pl.concat(part.words for part in parts))
        numbers = np.split(
            places.to_numpy().astype(np.int32), np.cumsum([len(part.words) for part in parts[:-1]])
        )
        vectors = np.zeros((places.n_unique(), parts[0].word_vectors.shape[1]), np.float32)
        lists = []
        for part, own in zip(parts, numbers, strict=True):
            vectors[own] = part.word_vectors
            lists.append(
                replace(
                    part.lists, text_words=own[part.lists.text_words], name_words=own[part.lists.name_words]
                )
            )

        def joined(items: Sequence[Any], name: str) -> Any:
            return np.concatenate([getattr(item, name) for item in items])

        return cls(
            parts[0].columns,
            Lists(**{name: joined(lists, name) for name in vars(lists[0])}),
            vectors,
            kinds=pl.Series([part.kind for part in parts for _ in part.lots]),
            **{name: joined(parts, name) for name in ("right", "relations", "stale", "lots", "curated")},
        )


def fit(pool: Pooled, rows: Ints, epochs: int, seed: int) -> Weights:
    """Ids, popularity and the transformer's opinion are often hidden, so that none is needed."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    sample = (
        pool.lists.pairs[rows[:: max(1, len(rows) // 2000)]].astype(np.float32).reshape(-1, len(pool.columns))
    )
    centre, spread = sample.mean(axis=0), sample.std(axis=0).clip(0.1)
    parameters = {}
    for name, (inputs, outputs) in layer_sizes(len(pool.columns), pool.word_vectors.shape[1]).items():
        parameters[f"{name}.weight"] = torch.randn(inputs, outputs, generator=generator) * inputs**-0.5
        parameters[f"{name}.bias"] = torch.zeros(outputs)
    optimiser = torch.optim.AdamW(
        [part.requires_grad_() for part in parameters.values()], weight_decay=_DECAY, fused=True
    )
    batches = [
        batch
        for _ in range(epochs)
        for batch in np.array_split(rng.permutation(rows), -(-len(rows) // _BATCH))
    ]
    hidden = (
        (np.array([name.startswith(("from_", "chosen_by_id")) for name in pool.columns]), _PREFIX_DROPOUT),
        (np.array([name.startswith("chosen_by") for name in pool.columns]), _POPULARITY_DROPOUT),
        (np.isin(pool.columns, second_opinion.COLUMNS), _OPINION_DROPOUT),
    )
    for step, batch in enumerate(batches):
        lists = pool.lists[batch]
        kept = np.prod(
            [~(columns & (rng.random((len(batch), 1, 1)) < odds)) for columns, odds in hidden],
            axis=0,
            dtype=np.float32,
        )
        used = np.flatnonzero(
            np.bincount(np.concatenate([lists.text_words.ravel(), lists.name_words.ravel()]))
        )
        numbers = np.zeros(len(pool.word_vectors), np.int64)
        numbers[used] = np.arange(len(used))
        lists = replace(lists, text_words=numbers[lists.text_words], name_words=numbers[lists.name_words])
        tensors = SimpleNamespace(**{name: torch.from_numpy(array) for name, array in vars(lists).items()})
        tensors.below = tensors.below.float()
        tensors.pairs = (
            tensors.pairs.float() * torch.from_numpy(kept) - torch.from_numpy(centre)
        ) / torch.from_numpy(spread)
        words = (
            4 * torch.from_numpy(pool.word_vectors[used]) @ parameters["word.weight"]
            + parameters["word.bias"]
        )
        words = words * (torch.rand(words.shape, generator=generator) > _WORD_DROPOUT) / (1 - _WORD_DROPOUT)
        torch.autograd.backward(_loss(forward(torch, parameters, tensors, words), pool.right[batch]))
        progress = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = _RATE * min(progress / 0.05, 1 - progress)
        optimiser.step()
        optimiser.zero_grad()
    fitted = {name: part.detach().numpy() for name, part in parameters.items()}
    # The scaling of the inputs moves into the weights, so that answering needs no such step.
    fitted["word.weight"] *= 4
    fitted["pair.weight"][: len(spread)] /= spread[:, None]
    fitted["pair.bias"] -= centre @ fitted["pair.weight"][: len(spread)]
    return fitted


def _loss(logits: torch.Tensor, right: Bools) -> torch.Tensor:
    """Any gold term will do, and "none of these" is right if no candidate is."""
    targets = torch.from_numpy(np.column_stack([right, ~right.any(axis=1)]))
    return (logits.logsumexp(dim=1) - logits.masked_fill(~targets, -1e4).logsumexp(dim=1)).mean()
