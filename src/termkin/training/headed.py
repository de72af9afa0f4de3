"""Tuning a static encoder together with a table of word pairs and a small network on top."""

from pathlib import Path

import numpy as np
import polars as pl
import torch
from scipy import sparse
from torch.nn import functional

from termkin.arrays import Ragged
from termkin.encoders.headed import PAIR_ROWS, HeadedEncoder, word_pairs
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.retrieval.gpu import torch_device
from termkin.text.normalise import normalise
from termkin.training.folders import write_card
from termkin.training.loop import Adam
from termkin.training.static import StaticLearner, stored_table

_HIDDEN = 1024  # Any wider, and a sum of products of bytes would be rounded.
_HEAD_RATE = 0.04  # Of the table's.
_PAIR_WEIGHT = 3  # A pair has one row where a word has a dozen, and so must learn faster.


class HeadedLearner(StaticLearner):
    """A new head starts as the identity, so training starts from the base's own vectors."""

    def __init__(self, base: Model, device: str, seed: int) -> None:
        static = base if base.kind == "static" else Model.open(base.folder / "static")
        table, tokenizer = stored_table(static)
        if base.kind == "similarity":
            head = {name: torch.tensor(array) for name, array in HeadedEncoder(base).weights().items()}
        else:
            head = _new_head(table.shape[1], seed)
        table = torch.cat([table, head.pop("pairs") / _PAIR_WEIGHT])
        super().__init__(table.to(torch_device(device)), tokenizer)
        self._head = {name: part.to(device).requires_grad_() for name, part in head.items()}
        self._adam = Adam(self._head, {"hidden": 10, "hidden.bias": 5, "output": 0.2})

    def embed(self, texts: list[str]) -> torch.Tensor:
        summed, head = functional.normalize(super().embed(normalise(texts).to_list())), self._head
        hidden = functional.linear(summed, head["hidden"], head["hidden.bias"]).relu()
        return summed @ head["direct"].T + functional.linear(hidden, head["output"], head["output.bias"])

    def update(self, rate: float) -> None:
        super().update(rate)
        self._adam.update(rate * _HEAD_RATE)

    def state(self) -> dict[str, torch.Tensor]:
        return super().state() | self._adam.state()

    def save(self, folder: Path) -> None:
        static = folder / "static"
        static.mkdir(exist_ok=True)
        StaticEncoder.save(static, self._table[:-PAIR_ROWS].cpu().numpy(), self._tokenizer)
        settings = {"part_of": "a similarity model"}
        write_card(Model.seal(static, "static", settings).folder, "static", settings)
        weights = self._head | {"pairs": self._table[-PAIR_ROWS:] * _PAIR_WEIGHT}
        HeadedEncoder.save(folder, {name: part.detach().cpu().numpy() for name, part in weights.items()})

    def _parts(self, words: pl.Series, lists: Ragged) -> tuple[sparse.csr_array, Ragged]:
        """Each pair of adjacent words is one more part of its text."""
        weights, _ = super()._parts(words, lists)
        pairs = word_pairs(words, lists)
        used, places = np.unique(pairs.values, return_inverse=True)
        own_rows = (np.full(len(used), _PAIR_WEIGHT, np.float32), used, np.arange(len(used) + 1))
        weights = sparse.block_diag([weights, sparse.csr_array(own_rows, (len(used), PAIR_ROWS))], "csr")
        texts, parts = np.concatenate([lists.rows, pairs.rows]), np.append(lists.values, len(words) + places)
        return weights, Ragged.from_pairs(texts, parts, len(lists))


def _new_head(width: int, seed: int) -> dict[str, torch.Tensor]:
    return {
        "pairs": torch.zeros(PAIR_ROWS, width),
        "direct": torch.eye(width),
        "hidden": 0.7 * torch.randn(_HIDDEN, width, generator=torch.Generator().manual_seed(seed)),
        "hidden.bias": torch.zeros(_HIDDEN),
        "output": torch.zeros(width, _HIDDEN),
        "output.bias": torch.zeros(width),
    }
