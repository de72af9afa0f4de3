"""The rows of a static encoder's table that make up a word."""

import numpy as np
import polars as pl
from tokenizers import Tokenizer

from termkin.arrays import Floats, Ints, Ragged

HASHED_ROWS = 1 << 16
_GRAM_SIZES = (3, 5)
_BASE = np.uint64(1_000_003)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def subwords(words: pl.Series, tokenizer: Tokenizer) -> tuple[Ragged, Floats]:
    """Each word's rows and their weights: word pieces, then hashes of it and of its character n-grams."""
    pieces = tokenizer.get_vocab_size()
    (encoded,) = tokenizer.encode_batch([words.to_list()], is_pretokenized=True, add_special_tokens=False)
    groups: list[tuple[Ints, Ints]] = [
        (np.array(encoded.word_ids, np.int64), np.array(encoded.ids, np.int64))
    ]
    groups += [(word, pieces + row) for word, row in _hashes(words)]
    # Each group has the same total energy, so that long words do not drown short ones.
    weights = [np.bincount(word)[word].astype(np.float32) ** -0.5 for word, _ in groups]
    owners, rows = (np.concatenate(side) for side in zip(*groups, strict=True))
    cells = Ragged.from_pairs(owners, np.arange(len(rows)), len(words))
    return Ragged(cells.offsets, rows[cells.values]), np.concatenate(weights)[cells.values]


def _hashes(words: pl.Series) -> list[tuple[Ints, Ints]]:
    marked = "<" + words + ">"
    lengths = marked.str.len_bytes().to_numpy().astype(np.int64)
    letters = np.frombuffer("".join(marked.to_list()).encode(), np.uint8).astype(np.uint64)
    owner = np.repeat(np.arange(len(words)), lengths)
    starts = np.cumsum(lengths) - lengths
    place = np.arange(len(letters)) - starts[owner]
    whole = np.add.reduceat(letters * _BASE ** place.astype(np.uint64), starts)
    found: list[tuple[Ints, Ints]] = [(np.arange(len(words)), _row(whole))]
    for size in _GRAM_SIZES:
        first = np.flatnonzero(place + size <= lengths[owner])
        gram = np.zeros(len(first), np.uint64)
        for step in range(size):
            gram = gram * _BASE + letters[first + step]
        found.append((owner[first], _row(gram)))
    return found


def _row(hashes: Ints) -> Ints:
    mixed = hashes.astype(np.uint64) * _MIXER
    rows: Ints = (((mixed ^ (mixed >> np.uint64(29))) * _MIXER) >> np.uint64(48)).astype(np.int64)
    return rows
