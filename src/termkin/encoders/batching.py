"""Batches that need no padding, so that a text's vector does not depend on its neighbours."""

from collections.abc import Callable

import numpy as np

from termkin.arrays import Floats, Ints, Ragged

BATCH_TOKENS = 2048


def encode_by_length(
    tokens: Ragged, run: Callable[[Ints], Floats], width: int, batch_tokens: int = BATCH_TOKENS
) -> Floats:
    """One vector for each list of tokens, and zeros for an empty list.

    `run` turns a (texts, length) array of ids into a (texts, width) array. It is given at most
    `batch_tokens` ids at once, or else one text.
    """
    lengths = tokens.lengths
    vectors = np.zeros((len(tokens), width), np.float32)
    for length in np.unique(lengths[lengths > 0]):
        rows = np.flatnonzero(lengths == length)
        size = max(1, batch_tokens // int(length))
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            vectors[batch] = run(tokens.take(batch).values.reshape(len(batch), length))
    return vectors
