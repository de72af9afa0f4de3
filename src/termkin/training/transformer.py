"""Tuning transformers: termkin's own, any other as a sentence encoder, and the cross-encoder."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from termkin.arrays import Ints
from termkin.encoders.pooling import Pooling
from termkin.encoders.transformer import GRAPH, LONGEST_SEQUENCE, TOKENIZER
from termkin.errors import InputError
from termkin.training.base_model import BaseModel, Pretrained
from termkin.training.loop import Adam
from termkin.training.onnx_export import export, export_cross_encoder

# Each token's weight from its place, which counts from 1 and is 0 for padding; and the flag that names it.
POOLINGS: dict[Pooling, tuple[Callable[[torch.Tensor], torch.Tensor], str]] = {
    Pooling.MEAN: (lambda places: places > 0, "mean_tokens"),
    Pooling.CLS: (lambda places: places == 1, "cls_token"),
    Pooling.WEIGHTED_MEAN: (lambda places: places, "weightedmean_tokens"),
}
_LONGEST_PAIR = 64
_PADDED_TOGETHER = 16


class _Tuned(Adam):
    def __init__(self, base: Pretrained) -> None:
        # Each word piece is seen in few batches, so its vector can take larger steps.
        super().__init__(dict(base.network.named_parameters()), {"word_embeddings.weight": 5})


class TransformerLearner(_Tuned):
    def __init__(self, base: BaseModel) -> None:
        super().__init__(base)
        self._base = base
        base.tokenizer.enable_truncation(LONGEST_SEQUENCE)

    def embed(self, texts: list[str]) -> torch.Tensor:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self._base.embed([encoded.ids for encoded in self._base.tokenizer.encode_batch(list(rows))])
        return vectors[[rows[text] for text in texts]]

    def save(self, folder: Path) -> None:
        _save_sentence_transformer(self._base, Pooling.MEAN, LONGEST_SEQUENCE, folder)
        export(self._base.network, folder / GRAPH)
        self._base.tokenizer.save(str(folder / TOKENIZER), pretty=False)


class SentenceLearner(_Tuned):
    """An encoder of any architecture, saved as sentence-transformers would save it."""

    def __init__(self, base: Pretrained, pooling: Pooling, length: int) -> None:
        if pooling not in POOLINGS:
            raise InputError(f"{pooling} pooling cannot be trained; choose from {', '.join(POOLINGS)}")
        if length > base.longest:
            raise InputError(f"{base.name}: it reads at most {base.longest} tokens, not {length}")
        super().__init__(base)
        self._base, self._pooling, self._length = base, pooling, length

    def embed(self, texts: list[str]) -> torch.Tensor:
        def pooled(output: Any, mask: torch.Tensor) -> torch.Tensor:
            weights = POOLINGS[self._pooling][0](mask.cumsum(dim=1) * mask)[..., None]
            vectors: torch.Tensor = (output.last_hidden_state * weights).sum(dim=1) / weights.sum(dim=1)
            return vectors

        return _run_padded(self._base, texts, self._length, pooled)

    def save(self, folder: Path) -> None:
        _save_sentence_transformer(self._base, self._pooling, self._length, folder)


class CrossLearner(_Tuned):
    def __init__(self, name: str, device: str, seed: int) -> None:
        self._base = BaseModel(name, device, AutoModelForSequenceClassification, seed, num_labels=1)
        super().__init__(self._base)

    def steps(self, pairs: list[tuple[str, str]]) -> torch.Tensor:
        return _run_padded(self._base, pairs, _LONGEST_PAIR, lambda output, _: output.logits[:, 0])

    @torch.no_grad()
    def rescale(self, pairs: list[tuple[str, str]], steps: Ints) -> None:
        """Fit a line through the base's own scores, so that a model of relevance keeps what it knows."""
        scores = self.steps(pairs).cpu().numpy()
        # Scores that hardly vary are a new head's noise, which is not to be magnified.
        (variance, covariance), _ = np.cov(scores, steps) + 0.1
        slope = covariance / variance
        last = self._base.network.classifier
        last.weight.mul_(slope)
        last.bias.mul_(slope).add_(steps.mean() - slope * scores.mean())

    def save(self, folder: Path) -> None:
        base = self._base
        base.network.config.sentence_transformers = {"activation_fn": "torch.nn.modules.linear.Identity"}
        base.save(folder, _LONGEST_PAIR)
        export_cross_encoder(base.network, base.padding_tokenizer.sep_token_id, folder / GRAPH)
        base.tokenizer.enable_truncation(_LONGEST_PAIR)
        base.tokenizer.save(str(folder / TOKENIZER), pretty=False)


def _run_padded(
    base: Pretrained,
    inputs: Sequence[str | tuple[str, str]],
    length: int,
    read: Callable[[Any, torch.Tensor], torch.Tensor],
) -> torch.Tensor:
    """Inputs of about one length run together, which spends little work on padding."""
    order = torch.tensor([len("".join(each)) for each in inputs]).argsort(stable=True)
    results = []
    for rows in torch.split(order, _PADDED_TOGETHER):
        tokens = base.padding_tokenizer(
            [inputs[row] for row in rows],
            padding=True,
            truncation=True,
            max_length=length,
            return_tensors="pt",
        ).to(base.device)
        results.append(read(base.network(**tokens), tokens["attention_mask"]))
    return torch.cat(results)[order.argsort()]


def _save_sentence_transformer(base: Pretrained, pooling: Pooling, length: int, folder: Path) -> None:
    base.save(folder, length)
    modules = (("Transformer", ""), ("Pooling", "1_Pooling"))
    flags = {f"pooling_mode_{flag}": each is pooling for each, (_, flag) in POOLINGS.items()}
    files = {
        "modules.json": [
            {"idx": place, "name": str(place), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for place, (kind, path) in enumerate(modules)
        ],
        "sentence_bert_config.json": {"max_seq_length": length},
        "1_Pooling/config.json": {"word_embedding_dimension": base.network.config.hidden_size, **flags},
    }
    (folder / "1_Pooling").mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
