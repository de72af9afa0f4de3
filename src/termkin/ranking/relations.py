"""How a term relates to a text, if it is the right one: a small network over the pair and unmatched words."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from termkin.arrays import Bools, Floats, Ints
from termkin.ranking.network import Lists, projected, softmax
from termkin.results import Relation

RELATIONS = tuple(Relation)
_WORD_SCALE = 2


@dataclass(frozen=True, eq=False)
class RelationModel:
    """A model of format 1 has no `output`. Its one layer gives the logits, whose order `activated` keeps."""

    pairs: Floats
    dropped: Floats
    added: Floats
    bias: Floats
    output: Floats = field(default_factory=lambda: np.eye(len(RELATIONS), dtype=np.float32))

    def __call__(self, lists: Lists, words: Floats) -> Floats:
        """For each candidate, the probability of each of `RELATIONS`."""
        dropped, added = unmatched(lists, projected(words, self.dropped), projected(words, self.added))
        hidden = activated(lists.pairs @ self.pairs + dropped + added + self.bias)
        return softmax(hidden @ self.output)


def activated(values: Any) -> Any:
    """A leaky ReLU, for NumPy and torch."""
    return values.clip(0) + 0.1 * values


def unmatched(lists: Lists, as_dropped: Floats, as_added: Floats) -> tuple[Floats, Floats]:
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
