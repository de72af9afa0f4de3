"""Pairs of a text and something else, each held in one integer."""

import numpy as np

from termkin.arrays import Bools, Ints, marked


def firsts(keys: Ints) -> Bools:
    """Which keys have not occurred before. Each is `group << 32 | value`, with few groups."""
    order, is_new = grouped(keys)
    return marked(len(keys), order[is_new])


def grouped(keys: Ints) -> tuple[Ints, Bools]:
    """The stable order of such keys, and where in it a new one starts. It is quicker than `argsort`."""
    values, size = keys & 0xFFFFFFFF, len(keys).bit_length()
    packed = np.sort(((keys >> 32) * (values.max(initial=0) + 1) + values) << size | np.arange(len(keys)))
    return packed & ((1 << size) - 1), np.diff(packed >> size, prepend=-1) != 0
