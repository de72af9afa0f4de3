"""The best few strings for each text, whatever scores them."""

from collections.abc import Callable

import numpy as np

from termkin.arrays import Floats, Ints

_LEVELS = 1 << 18
_WIDEST_TILE = 4096

Scores = Callable[[Ints], Floats]
"""Scores from -1 to 1 for some texts (rows) against the strings at the given positions (columns)."""


def nearest(
    scores: Scores, count: int, strings: Ints, k: int, scores_at_once: int = 1 << 20
) -> tuple[Ints, Floats]:
    """For `count` texts (at most 2,048), the `k` best of `strings` and their scores. Earlier wins a tie.

    Selecting costs more than scoring, so each tile of scores is only compared with the k-th best so far.
    A tile takes strings from all over the list, which makes that floor high from the start.
    """
    k = min(k, len(strings))
    tiles = max(1, len(strings) // max(k, min(scores_at_once // count, _WIDEST_TILE)))
    floors, found = np.zeros((count, 1), np.float32), []
    for number in range(tiles):
        positions = strings[number::tiles]
        tile = scores(positions)
        if number == 0:
            floors = np.partition(tile, -k, axis=1)[:, [-k]] - np.float32(2 / _LEVELS)
        cells = np.flatnonzero(tile >= floors)
        texts, columns = np.divmod(cells, len(positions))
        found.append(texts << 52 | _keys(positions[columns], tile.ravel()[cells]))
        if number + 1 == tiles or sum(map(len, found)) > 2 * k * count:
            keys = np.sort(np.concatenate(found))
            best = keys[np.searchsorted(keys, np.arange(count) << 52)[:, None] + np.arange(k)]
            floors, found = _scores(best[:, -1:]) - np.float32(2 / _LEVELS), [best.ravel()]
    return best & 0xFFFFFFFF, _scores(best)


def best_of(positions: Ints, scores: Floats, k: int) -> tuple[Ints, Floats]:
    """The `k` best of each row, in the order of `nearest`."""
    best = np.sort(_keys(positions, scores), axis=1)[:, :k]
    return best & 0xFFFFFFFF, _scores(best)


def _keys(positions: Ints, scores: Floats) -> Ints:
    """The shortfall from 1 and the position in one integer, which sorts quickly and leaves no ties."""
    keys: Ints = ((1 - scores.astype(np.float64).clip(-1, 1)) * _LEVELS).round().astype(np.int64) << 32
    return keys | positions


def _scores(keys: Ints) -> Floats:
    return (1 - (keys >> 32 & 0xFFFFF) / _LEVELS).astype(np.float32)
