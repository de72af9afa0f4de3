"""termkin's own encoder: a text is the sum of its words, and a word the sum of its subwords."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from tokenizers import Tokenizer

from termkin.arrays import Floats, Ragged, quantise
from termkin.encoders.models import Model
from termkin.encoders.subwords import subwords
from termkin.parallel import in_parallel, slices
from termkin.text.normalise import normalise, split_words

_WEIGHTS = "static.safetensors"
_TOKENIZER = "tokenizer.json"
_WORDS_AT_ONCE = 4096
_ROWS_AT_ONCE = 512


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
        batches = [words[rows] for rows in slices(len(words), _WORDS_AT_ONCE)]
        none = np.empty((0, self._table.shape[1]), np.float32)
        return np.concatenate([none, *in_parallel(self._encode_batch, batches)])

    def _encode_batch(self, words: pl.Series) -> Floats:
        rows, weights = subwords(words, self._tokenizer)
        return sum_rows(self._table, rows, weights * self._scales[rows.values])


def sum_rows(vectors: NDArray[Any], lists: Ragged, weights: Floats | None = None) -> Floats:
    """For each list, the sum of the rows that it names, each times its weight.

    A sparse product would do, but importing SciPy takes longer than mapping a hundred texts.
    """
    sums = np.zeros((len(lists), vectors.shape[1]), np.float32)
    lengths = lists.lengths
    order = np.argsort(lengths, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        length = lengths[rows].max(initial=0)
        for some in slices(len(rows), 1 + _ROWS_AT_ONCE // (1 + length)):
            cells = lists.offsets[rows[some]] + np.arange(length)[:, None]
            taken = vectors.take(lists.values[cells], axis=0)
            sums[rows[some]] = (taken if weights is None else taken * weights[cells, None]).sum(axis=0)
    return sums
