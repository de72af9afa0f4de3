"""Tuning the transformer."""

from pathlib import Path

import torch

from termkin.encoders.transformer import GRAPH, LONGEST_SEQUENCE, TOKENIZER
from termkin.training.base_model import BaseModel
from termkin.training.onnx_export import export


class TransformerLearner:
    def __init__(self, base: BaseModel) -> None:
        self._base = base
        base.tokenizer.enable_truncation(LONGEST_SEQUENCE)
        self._weights = {name: part for name, part in base.network.named_parameters() if "pooler" not in name}
        # Each word piece is seen in few batches, so its vector can take larger steps.
        pieces = base.network.embeddings.word_embeddings.weight
        others = [part for part in self._weights.values() if part is not pieces]
        groups = [{"params": others, "boost": 1}, {"params": [pieces], "boost": 5}]
        self._optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        # A step that moves nothing creates the moments, which a checkpoint can then be copied into.
        for part in self._weights.values():
            part.grad = torch.zeros_like(part)
        self.update(0)

    def embed(self, texts: list[str]) -> torch.Tensor:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self._base.embed([encoded.ids for encoded in self._base.tokenizer.encode_batch(list(rows))])
        return vectors[[rows[text] for text in texts]]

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

    def save(self, folder: Path) -> None:
        export(self._base.network, folder / GRAPH)
        self._base.tokenizer.save(str(folder / TOKENIZER), pretty=False)
