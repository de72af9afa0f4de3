"""A static encoder tuned to a measure of similarity: words and pairs of words, then a small network."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save

from termkin.arrays import Floats, Ragged, quantise
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder, sum_rows
from termkin.text.normalise import normalise, split_words

PAIR_ROWS = 1 << 16
_WEIGHTS = "head.safetensors"


class HeadedEncoder:
    """Its folder holds the table of words in `static`."""

    def __init__(self, model: Model) -> None:
        self.fingerprint = model.fingerprint
        self._static = StaticEncoder(Model.open(model.folder / "static"))
        self._tensors = model.read(_WEIGHTS, load_file)

    @staticmethod
    def save(folder: Path, weights: Mapping[str, Floats]) -> None:
        """Write the matrices `pairs`, `direct`, `hidden` and `output`, and the biases of the last two."""
        tensors: dict[str, np.ndarray] = dict(weights)
        for name, matrix in weights.items():
            if matrix.ndim == 2:
                tensors[name], tensors[f"{name}.scales"] = quantise(matrix)
        (folder / _WEIGHTS).write_bytes(save(tensors))

    def weights(self) -> dict[str, Floats]:
        """What `save` was given, but for rounding."""
        return {
            name: tensor * self._tensors[f"{name}.scales"][:, None] if tensor.ndim == 2 else tensor
            for name, tensor in self._tensors.items()
            if not name.endswith(".scales")
        }

    def encode(self, texts: Iterable[str]) -> Floats:
        words, lists = split_words(normalise(texts))
        pairs = word_pairs(words, lists)
        summed = sum_rows(self._static.encode_words(words), lists)
        summed += sum_rows(self._tensors["pairs"], pairs, self._tensors["pairs.scales"][pairs.values])
        summed /= np.linalg.norm(summed, axis=1, keepdims=True).clip(1e-12)
        hidden = np.maximum(self._product(summed, "hidden") + self._tensors["hidden.bias"], 0)
        vectors = self._product(summed, "direct") + self._product(hidden, "output")
        return np.where(lists.lengths[:, None] > 0, vectors + self._tensors["output.bias"], 0)

    def _product(self, vectors: Floats, name: str) -> Floats:
        """Small integers add up without rounding, so a text's vector does not depend on its batch."""
        codes, scales = quantise(vectors)
        products = codes.astype(np.float32) @ self._tensors[name].astype(np.float32).T
        scaled: Floats = products * scales[:, None] * self._tensors[f"{name}.scales"]
        return scaled


def word_pairs(words: pl.Series, lists: Ragged) -> Ragged:
    """For each text, the hashed rows of its adjacent words."""
    hashes = np.array([zlib.crc32(word.encode()) for word in words], np.uint64)[lists.values]
    adjacent = np.diff(lists.rows) == 0
    keys = (hashes[:-1] << np.uint64(32) | hashes[1:])[adjacent] * np.uint64(0x9E3779B97F4A7C15)
    return Ragged.from_lengths(lists.lengths.clip(1) - 1, (keys >> np.uint64(48)).astype(np.int64))
