"""How a term relates to a text, if it is the right one: a linear model of the pair and of unmatched words."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from termkin.arrays import Bools, Floats, Ints
from termkin.ranking.network import Lists, projected, softmax
from termkin.results import Relation

RELATIONS = tuple(Relation)
_PENALTY = 60
_WORD_SCALE = 2


@dataclass(frozen=True, eq=False)
class RelationModel:
    pairs: Floats
    dropped: Floats
    added: Floats
    bias: Floats

    @classmethod
    def fit(cls, lists: Lists, places: Ints, words: Floats, relations: Ints, weights: Floats) -> Self:
        """Multinomial regression on one candidate of each list."""
        from scipy.optimize import minimize

        cells = np.arange(len(places))[:, None], places[:, None]
        per_candidate = ("pairs", "text_found", "name_words", "name_weights", "name_found")
        single = replace(lists, **{name: getattr(lists, name)[cells] for name in per_candidate})
        pairs = single.pairs[:, 0].astype(np.float32)
        centre, spread = pairs.mean(axis=0), pairs.std(axis=0).clip(0.1)
        batches = np.array_split(np.arange(len(places)), len(places) // 500 + 1)
        bags = np.concatenate(
            [np.concatenate(_unmatched(single[rows], words, words), axis=2) for rows in batches]
        )
        inputs = np.hstack([(pairs - centre) / spread, bags[:, 0], np.full((len(pairs), 1), 10, np.float32)])
        targets = np.eye(len(RELATIONS))[relations]

        def loss(flat: Floats) -> tuple[float, Floats]:
            shares = softmax(inputs @ flat.reshape(-1, len(RELATIONS)).astype(np.float32))
            value = -weights @ np.log((shares * targets).sum(axis=1) + 1e-12) + _PENALTY * flat @ flat / 2
            errors = ((shares - targets) * weights[:, None]).astype(np.float32)
            return float(value), (inputs.T @ errors).ravel() + _PENALTY * flat

        start = np.zeros(inputs.shape[1] * len(RELATIONS))
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
        table = best.reshape(-1, len(RELATIONS)).astype(np.float32)
        of_pairs, dropped, added, bias = np.split(table, np.cumsum([len(spread), *[words.shape[1]] * 2]))
        of_pairs = of_pairs / spread[:, None]
        return cls(of_pairs, dropped, added, 10 * bias[0] - centre @ of_pairs)

    def __call__(self, lists: Lists, words: Floats) -> Ints:
        """Each candidate's likeliest relation, as a position in `RELATIONS`."""
        dropped, added = _unmatched(lists, projected(words, self.dropped), projected(words, self.added))
        likeliest: Ints = (lists.pairs @ self.pairs + dropped + added + self.bias).argmax(axis=2)
        return likeliest


def _unmatched(lists: Lists, as_dropped: Floats, as_added: Floats) -> tuple[Floats, Floats]:
    """Every word counts alike here: "other" hardly moves a vector, yet makes the term broader."""
    dropped = (lists.text_weights[:, None] > 0) * (1 - lists.text_found) @ as_dropped[lists.text_words]
    lacking = (lists.name_weights[:, :, :1] > 0) * (1 - lists.name_found[:, :, :1])
    return _WORD_SCALE * dropped, _WORD_SCALE * (lacking @ as_added[lists.name_words[:, :, 0]])[:, :, 0]


def implied_relations(known: Ints, above: Bools, below: Bools) -> Ints:
    """The relations of other terms, given one term's and whether they lie above or below it."""
    exact, broader, narrower, related = range(len(RELATIONS))
    is_broader = above & ((known == exact) | (known == broader))
    is_narrower = below & ((known == exact) | (known == narrower))
    return np.select([is_broader, is_narrower], [broader, narrower], related)
