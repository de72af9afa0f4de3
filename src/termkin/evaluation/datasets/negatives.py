"""Wrong candidates that are hard to tell from the right one."""

import numpy as np
from scipy import sparse

from termkin.arrays import Ints
from termkin.kinship.matrices import matrix
from termkin.ontology import Ontology
from termkin.text.normalise import normalise, split_words

_FARTHEST = 5


class Negatives:
    def __init__(self, ontology: Ontology, seed: int) -> None:
        self._usable, self._rng = ontology.alignable, np.random.default_rng(seed)
        words, lists = split_words(normalise(ontology.names["text"]))
        cells = (ontology.names["term"].to_numpy()[lists.rows], lists.values)
        self._words = sparse.csr_array((np.ones(len(lists.values), bool), cells), (len(ontology), len(words)))
        rarity = np.log(len(ontology) / self._words.sum(axis=0).clip(1))
        self._classes = sparse.csr_array((self._words * rarity).T)
        up = matrix(ontology.hierarchy.parents)
        self._neighbours = sparse.csr_array(up + up.T)

    def around(self, answer: int, true: Ints, count: int) -> Ints:
        """Half share the answer's rare words and half are its nearest relatives. None is among `true`.

        Where either kind runs short, random classes make up the number.
        """
        free = self._usable.copy()
        free[true] = free[answer] = False
        shared = (self._words[[answer]] @ self._classes).tocoo()
        by_words = shared.col[np.lexsort((shared.col, -shared.data.round(9)))]
        chosen: Ints = by_words[free[by_words]][: (count + 1) // 2]
        free[chosen] = False
        seen = ring = np.array([answer])
        for _ in range(_FARTHEST):
            ring = np.setdiff1d(self._neighbours[ring].indices, seen)
            seen = np.concatenate([seen, ring])
            if len(chosen) < count:
                chosen = np.concatenate([chosen, self._rng.permutation(ring[free[ring]])])[:count]
            if len(chosen) == count:
                return chosen
        free[chosen] = False
        rest = np.flatnonzero(free)
        return np.concatenate(
            [chosen, self._rng.choice(rest, min(len(rest), count - len(chosen)), replace=False)]
        )
