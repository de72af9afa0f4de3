"""Training the static encoder's table."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import torch
from safetensors.numpy import load_file
from scipy import sparse
from tokenizers import Tokenizer
from torch.nn import functional

from termkin.arrays import Ragged
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.encoders.subwords import HASHED_ROWS, subwords
from termkin.text.normalise import split_words

if TYPE_CHECKING:
    from termkin.training.base_model import BaseModel

_WIDTH = 256
_MEMORY = 0.99


class StaticLearner:
    """Updates only the rows that a batch uses, by RMSProp with one accumulator a row."""

    def __init__(self, table: torch.Tensor, tokenizer: Tokenizer) -> None:
        self._table, self._tokenizer, self._device = table, tokenizer, table.device
        self._squares = torch.zeros(len(self._table), device=self._device)
        self._updates = torch.zeros_like(self._squares)

    def embed(self, texts: list[str]) -> torch.Tensor:
        weights, lists = self._parts(*split_words(pl.Series(texts)))
        self._word_rows = sparse.csr_array(weights.T)
        self._words = self._sum(
            self._table, Ragged(weights.indptr, weights.indices), weights
        ).requires_grad_()
        return self._sum(self._words, lists)

    def update(self, rate: float) -> None:
        assert self._words.grad is not None
        used = np.flatnonzero(np.diff(self._word_rows.indptr))
        weights = self._word_rows[used]
        gradient = self._sum(self._words.grad, Ragged(weights.indptr, weights.indices), weights)
        rows = torch.from_numpy(used).to(self._device)
        self._updates[rows] += 1
        self._squares[rows] = self._squares[rows].lerp(
            gradient.norm(dim=1) ** 2 / gradient.shape[1], 1 - _MEMORY
        )
        typical = (self._squares[rows] / (1 - _MEMORY ** self._updates[rows])).sqrt()
        self._table.index_add_(0, rows, gradient.mul_((-rate / (typical + 1e-6))[:, None]))

    def state(self) -> dict[str, torch.Tensor]:
        return {"table": self._table, "squares": self._squares, "updates": self._updates}

    def save(self, folder: Path) -> None:
        StaticEncoder.save(folder, self._table.cpu().numpy(), self._tokenizer)

    def _parts(self, words: pl.Series, lists: Ragged) -> tuple[sparse.csr_array, Ragged]:
        """The rows of the table that make up each part, and the parts that make up each text."""
        rows, weights = subwords(words, self._tokenizer)
        shape = len(words), self._tokenizer.get_vocab_size() + HASHED_ROWS
        return sparse.csr_array((weights, rows.values, rows.offsets), shape), lists

    def _sum(
        self, table: torch.Tensor, lists: Ragged, weights: sparse.csr_array | None = None
    ) -> torch.Tensor:
        values = torch.tensor(lists.values.astype(np.int64), device=self._device)
        offsets = torch.tensor(lists.offsets.astype(np.int64), device=self._device)
        scales = None if weights is None else torch.tensor(weights.data, device=self._device)
        return functional.embedding_bag(values, table, offsets[:-1], mode="sum", per_sample_weights=scales)


def new_table(base: "BaseModel", seed: int) -> torch.Tensor:
    pieces = _piece_vectors(base)
    # Random rows make shared spelling count from the first step.
    hashed = 0.02 * torch.randn(HASHED_ROWS, pieces.shape[1], generator=torch.Generator().manual_seed(seed))
    return torch.cat([pieces, hashed.to(base.device)])


def stored_table(model: Model) -> tuple[torch.Tensor, Tokenizer]:
    tensors = model.read("static.safetensors", load_file)
    table = torch.from_numpy(tensors["table"] * tensors["scales"][:, None])
    return table, model.read("tokenizer.json", Tokenizer.from_file)


@torch.no_grad()
def _piece_vectors(base: "BaseModel") -> torch.Tensor:
    """What the base model makes of each word piece alone, along its principal axes."""
    first, last = base.tokenizer.encode("").ids
    batches = torch.split(torch.arange(base.tokenizer.get_vocab_size()), 512)
    vectors = torch.cat([base.embed([[first, piece, last] for piece in batch.tolist()]) for batch in batches])
    vectors -= vectors.mean(dim=0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_WIDTH:].flip(1)
    return functional.normalize(vectors @ axes)
