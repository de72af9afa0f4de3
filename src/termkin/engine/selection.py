"""Choosing pairs so that nothing is used twice."""

import numpy as np

from termkin.arrays import Bools, Floats, Ints


def stable_marriage(left: Ints, right: Ints, scores: Floats) -> Bools:
    """Which pairs to keep, so that no left and right would both rather have each other. Earlier wins a tie.

    Both sides judge a pair by the same score, so the stable matching is unique: take the best pair that is
    still free, again and again.
    """
    order = np.argsort(-scores, kind="stable")
    kept = np.zeros(len(scores), bool)
    taken_left, taken_right = set[int](), set[int]()
    for pair, one, other in zip(order.tolist(), left[order].tolist(), right[order].tolist(), strict=True):
        if one not in taken_left and other not in taken_right:
            kept[pair] = True
            taken_left.add(one)
            taken_right.add(other)
    return kept
