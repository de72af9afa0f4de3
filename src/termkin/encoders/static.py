"""termkin's own encoder: a text is the sum of its words, and a word the sum of its subwords."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save
from scipy import sparse
from tokenizers import Tokenizer

from termkin.arrays import Floats, Ragged, quantise
from termkin.encoders.models import Model
from termkin.encoders.subwords import subword_weights
from termkin.parallel import in_parallel
from termkin.text.normalise import normalise, split_words

_WEIGHTS = "static.safetensors"
_TOKENIZER = "tokenizer.json"
_WORDS_AT_ONCE = 4096


class StaticEncoder:
    def __init__(self, model: Model) -> None:
        self.fingerprint = model.fingerprint
        tensors = model.read(_WEIGHTS, load_file)
        self._table, self._scales = tensors["table"], tensors["scales"]
        self._tokenizer = model.read(_TOKENIZER, Tokenizer.from_file)

    @staticmethod
    def save(folder: Path, table: Floats, tokenizer: Tokenizer) -> None:
        quantised, scales = quantise(table)
        (folder / _WEIGHTS).write_bytes(save({"table": quantised, "scales": scales}))
        tokenizer.save(str(folder / _TOKENIZER), pretty=False)

    def encode(self, texts: Iterable[str]) -> Floats:
        words, lists = split_words(normalise(texts))
        return sum_rows(self.encode_words(words), lists)

    def encode_words(self, words: pl.Series) -> Floats:
        """Vectors of normalised words. A vector's length is how much the word matters."""
        batches = [words[start : start + _WORDS_AT_ONCE] for start in range(0, len(words), _WORDS_AT_ONCE)]
        none = np.empty((0, self._table.shape[1]), np.float32)
        return np.concatenate([none, *in_parallel(self._encode_batch, batches)])

    def _encode_batch(self, words: pl.Series) -> Floats:
        weights = subword_weights(words, self._tokenizer)
        used = np.flatnonzero(np.bincount(weights.indices))
        weights.data *= self._scales[weights.indices]
        vectors: Floats = weights[:, used] @ self._table[used].astype(np.float32)
        return vectors


def sum_rows(vectors: Floats, lists: Ragged) -> Floats:
    """For each list, the sum of the rows that it names."""
    ones = np.ones(len(lists.values), np.float32)
    summed: Floats = (
        sparse.csr_array((ones, lists.values, lists.offsets), (len(lists), len(vectors))) @ vectors
    )
    return summed
