"""Finding a Hugging Face or sentence-transformers model, and reading what it says about itself."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from termkin.arrays import Floats
from termkin.encoders.pooling import Pooling
from termkin.errors import InputError, needs_extra
from termkin.storage import digest, file_digest

MAX_TOKENS = 512

_HUB_NAME = re.compile(r"(?P<repo>[\w.-]+(/[\w.-]+)?)(/(?P<file>[^@]+\.onnx))?(@(?P<revision>.+))?")
_SETTINGS = ("*.json", "*vocab.txt", "*merges.txt", "*.model", "*Dense/model.safetensors")
_SAFETENSORS = ("model*.safetensors", "0_*/model*.safetensors")
_ONNX = ("model.onnx", "onnx/model.onnx")
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": lambda vectors: vectors,
    "ReLU": lambda vectors: np.maximum(vectors, 0),
    "Tanh": np.tanh,
}


@dataclass(frozen=True)
class ModelFolder:
    """A model on disk. `weights` is an ONNX file, or the first of its safetensors files."""

    root: Path
    weights: Path

    @classmethod
    def at(cls, path: Path) -> Self:
        """The model in a folder, or around an ONNX file."""
        if path.is_file():
            beside_tokenizer = (path.parent / "tokenizer.json").is_file()
            return cls(path.parent if beside_tokenizer else path.absolute().parent.parent, path)
        return cls._first(lambda _: path, _weight_choices())

    @classmethod
    def from_hub(cls, name: str) -> Self:
        """Download `owner/model[/file.onnx][@revision]`: its settings, and one form of its weights."""
        parts = _HUB_NAME.fullmatch(name)
        if not parts:
            raise InputError("no such file or folder")
        with needs_extra("onnx"):
            from huggingface_hub import snapshot_download

        def download(weights: tuple[str, ...]) -> Path:
            patterns = [*_SETTINGS, *(f"{pattern}*" for pattern in weights)]  # Also `model.onnx_data`.
            try:
                return Path(
                    snapshot_download(parts["repo"], revision=parts["revision"], allow_patterns=patterns)
                )
            except OSError as error:
                cause = str(error).strip().partition("\n")[0]
                raise InputError(f"no such file or folder, and the hub did not give it: {cause}") from error

        return cls._first(download, [(parts["file"],)] if parts["file"] else _weight_choices())

    @classmethod
    def _first(cls, fetch: Callable[[tuple[str, ...]], Path], choices: list[tuple[str, ...]]) -> Self:
        for patterns in choices:
            root = fetch(patterns)
            if found := [file for pattern in patterns for file in sorted(root.glob(pattern))]:
                return cls(root, found[0])
        wanted = " or ".join(patterns[0] for patterns in choices)
        raise InputError(f"it has no {wanted}, and pickled weights (.bin, .pt) are never loaded")

    @property
    def is_onnx(self) -> bool:
        return self.weights.suffix == ".onnx"

    @cached_property
    def modules(self) -> list[tuple[str, Path]]:
        """The kind and folder of each sentence-transformers module. A plain model is one `Transformer`."""
        listed = _read_json(self.root / "modules.json") or [{"type": "Transformer", "path": ""}]
        modules = [(module["type"].rpartition(".")[2], self.root / module["path"]) for module in listed]
        for position, (kind, _) in enumerate(modules):
            known = ("Pooling", "Dense", "Normalize") if position else ("Transformer", "StaticEmbedding")
            if kind not in known:
                raise InputError(f"its {kind} module is not supported")
        return modules

    @property
    def body(self) -> Path:
        """The folder of the network and its tokenizer."""
        return self.modules[0][1]

    @property
    def fingerprint(self) -> str:
        weights = f"{self.weights.name}*" if self.is_onnx else "model*.safetensors"
        files = set(self.weights.parent.glob(weights)) | {self.weights}
        for folder in {self.root, *(folder for _, folder in self.modules)}:
            files.update(file for pattern in _SETTINGS for file in folder.glob(pattern))
        return digest(*sorted(map(file_digest, files)))

    @property
    def max_tokens(self) -> int:
        limits = (
            _read_json(self.body / "sentence_bert_config.json").get("max_seq_length"),
            _read_json(self.body / "tokenizer_config.json").get("model_max_length"),
            _read_json(self.body / "config.json").get("max_position_embeddings"),
            MAX_TOKENS,
        )
        return int(min(limit for limit in limits if limit and limit > 0))

    @property
    def lowercases(self) -> bool:
        return bool(_read_json(self.body / "sentence_bert_config.json").get("do_lower_case"))

    @property
    def prompt(self) -> str:
        """What the model wants before every text."""
        settings = _read_json(self.root / "config_sentence_transformers.json")
        return str(settings.get("prompts", {}).get(settings.get("default_prompt_name"), ""))

    @property
    def poolings(self) -> list[Pooling]:
        """The model's own poolings, whose results are joined end to end. The mean if it states none."""
        folder = dict(self.modules).get("Pooling")
        settings = _read_json(folder / "config.json") if folder else {}
        flagged = [name for flag, name in _POOLING_FLAGS.items() if settings.get(flag)]
        names = settings.get("pooling_mode") or flagged or "mean"
        names = [names] if isinstance(names, str) else names
        return [Pooling.parse(name.removesuffix("_sqrt_len_tokens")) for name in names]

    @property
    def head(self) -> list[Callable[[Floats], Floats]]:
        """The layers that follow the model's own pooling."""
        return [
            _dense(folder) if kind == "Dense" else _normalise
            for kind, folder in self.modules
            if kind in ("Dense", "Normalize")
        ]


def _weight_choices() -> list[tuple[str, ...]]:
    return [_SAFETENSORS, _ONNX] if find_spec("transformers") else [_ONNX, _SAFETENSORS]


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _normalise(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


def _dense(folder: Path) -> Callable[[Floats], Floats]:
    from safetensors.numpy import load_file

    settings = _read_json(folder / "config.json")
    activation = _ACTIVATIONS.get(settings["activation_function"].rpartition(".")[2])
    if not activation or settings.get("use_residual") or not (folder / "model.safetensors").is_file():
        raise InputError(f"{folder.name} is not a linear, tanh or ReLU layer with safetensors weights")
    tensors = load_file(folder / "model.safetensors")
    weight, bias = tensors["linear.weight"], tensors.get("linear.bias", 0)
    # Unlike a matrix product, einsum sums in one order whatever the batch.
    return lambda vectors: activation(np.einsum("ti,oi->to", vectors, weight) + bias)
