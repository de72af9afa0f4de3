"""Pairs of names with the steps between their terms, as a second stage will meet them."""

import numpy as np

from termkin.arrays import Ints
from termkin.encoders.protocol import Encoder
from termkin.learning.pairs import Pairs, any_of, rewritten
from termkin.ontology import Hierarchy
from termkin.ontology.measures import steps_between
from termkin.retrieval.search import Search
from termkin.retrieval.vectors import Vectors

MOST_STEPS = 8
_LOOKALIKES = 30
_REWRITTEN_SHARE = 0.3
_SHARES = (0.2, 0.15, 0.55, 0.1)


class Distances:
    def __init__(self, pairs: Pairs, hierarchy: Hierarchy, encoder: Encoder) -> None:
        self._pairs, self._hierarchy, self._encoder = pairs, hierarchy, encoder
        texts, wordings = pairs.items.texts, pairs.items.wordings
        self._is_learned = np.isin(np.arange(len(wordings)), pairs.learned)
        self._term_of = wordings.rows[np.argsort(wordings.values)]
        self._search = Search(Vectors.of(encoder.encode(texts.to_list())), self._is_learned[self._term_of])

    def draw(self, among: Ints, size: int, rng: np.random.Generator) -> tuple[list[tuple[str, str]], Ints]:
        """A name of one of these terms, with a name of the same term, a parent, a lookalike or a stranger.

        Either may come first.
        """
        items, terms = self._pairs.items, rng.choice(among, size)
        rows = any_of(items.wordings, terms, rng)
        texts = rewritten(items.texts.gather(rows), rng, _REWRITTEN_SHARE)
        parents, has_parent = terms.copy(), self._hierarchy.parents.lengths[terms] > 0
        parents[has_parent] = any_of(self._hierarchy.parents, terms[has_parent], rng)
        parents = np.where(self._is_learned[parents], parents, terms)
        nearest, _ = self._search.nearest(Vectors.of(self._encoder.encode(texts)), _LOOKALIKES)
        lookalikes = nearest[np.arange(size), rng.integers(nearest.shape[1], size=size)]
        strangers = rng.choice(self._pairs.learned, size)
        own, parents, strangers = (items.wording(each, rng) for each in (terms, parents, strangers))
        others = np.choose(rng.choice(4, size, p=_SHARES), [own, parents, lookalikes, strangers])
        both = zip(texts, items.texts.gather(others), rng.random(size) < 0.5, strict=True)
        pairs = [(other, text) if is_turned else (text, other) for text, other, is_turned in both]
        return pairs, steps_between(self._hierarchy, terms, self._term_of[others], MOST_STEPS)
