"""Fitting the model of how a term relates to a text."""

from dataclasses import replace

import numpy as np
import torch

from termkin.arrays import Floats, Ints
from termkin.parallel import slices
from termkin.ranking import second_opinion
from termkin.ranking.relations import RELATIONS, RelationModel, activated, unmatched
from termkin.training.examples import UNKNOWN
from termkin.training.fitting import Pooled

_WIDTH = 48
_STEPS = 2500
_BATCH = 256
_RATE = 3e-3
_DECAY = 0.2
_DROPOUT = 0.2
_MADE, _WRONG = 0.25, 0.05


def fit_relations(pool: Pooled, rows: Ints, seed: int) -> RelationModel:
    rows, places, weights = _pairs(pool, rows[pool.relations[rows, 0] != UNKNOWN])
    pairs, bags = _inputs(pool, rows, places)
    centre, spread = pairs.mean(axis=0), pairs.std(axis=0).clip(0.1)
    inputs = torch.from_numpy(np.hstack([(pairs - centre) / spread, bags]))
    targets = torch.from_numpy(pool.relations[rows, places])
    generator = torch.Generator().manual_seed(seed)
    first, output = (
        (0.05 * torch.randn(shape, generator=generator)).requires_grad_()
        for shape in ((inputs.shape[1], _WIDTH), (_WIDTH, len(RELATIONS)))
    )
    bias = torch.zeros(_WIDTH, requires_grad=True)
    optimiser = torch.optim.AdamW([first, bias, output], weight_decay=_DECAY, fused=True)
    batches = np.random.default_rng(seed).choice(len(rows), (_STEPS, _BATCH), p=weights / weights.sum())
    for step, batch in enumerate(batches):
        hidden = activated(inputs[batch] @ first + bias)
        hidden = hidden * (torch.rand(hidden.shape, generator=generator) > _DROPOUT)
        torch.autograd.backward(torch.nn.functional.cross_entropy(hidden @ output, targets[batch]))
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        optimiser.step()
        optimiser.zero_grad()
    of_pairs, dropped, added = np.split(first.detach().numpy(), np.cumsum([len(spread), bags.shape[1] // 2]))
    of_pairs = of_pairs / spread[:, None]
    return RelationModel(
        of_pairs, dropped, added, bias.detach().numpy() - centre @ of_pairs, output.detach().numpy()
    )


def _pairs(pool: Pooled, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """Rows, candidates and weights: the right terms, and the nearest ones where they are wrong.

    Those show what narrower and related terms look like. Exact and broader get the same weight in all,
    so that the answers do not lean to whichever the training rows have more of.
    """
    right, wrong = rows[pool.right[rows].any(axis=1)], rows[~pool.right[rows, 0]]
    rows = np.concatenate([right, wrong])
    places = np.concatenate([pool.right[right].argmax(axis=1), np.zeros(len(wrong), np.int64)])
    weights = np.where(pool.curated[rows], 1, _MADE) * np.where(pool.right[rows, places], 1, _WRONG)
    relations = pool.relations[rows, places]
    exact, broader = np.bincount(relations, weights, len(RELATIONS))[:2]
    return rows, places, weights * np.where(relations == 1, (exact + 1) / (broader + 1), 1)


def _inputs(pool: Pooled, rows: Ints, places: Ints) -> tuple[Floats, Floats]:
    """One candidate of each row: its features before any second opinion, and its unmatched words."""
    pairs, bags = [], []
    for some in slices(len(rows), 500):
        lists, cells = pool.lists[rows[some]], (np.arange(len(rows[some]))[:, None], places[some, None])
        per_candidate = ("pairs", "text_found", "name_words", "name_weights", "name_found")
        single = replace(lists, **{name: getattr(lists, name)[cells] for name in per_candidate})
        pairs.append(single.pairs[:, 0].astype(np.float32) * ~np.isin(pool.columns, second_opinion.COLUMNS))
        bags.append(np.concatenate(unmatched(single, pool.word_vectors, pool.word_vectors), axis=2)[:, 0])
    return np.concatenate(pairs), np.concatenate(bags)
