"""What the two ontologies themselves teach about words.

"Gastric ulcer" and "stomach ulcer" name one class, so that swap of words keeps the meaning. "Left lung" and
"right lung" name siblings, so that one does not. Counting such swaps adapts a run to its field, in any
language, in a fraction of a second.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Floats, Ints, Ragged
from termkin.kinship.judge import Pairs
from termkin.kinship.lexicon import bags_of
from termkin.kinship.pool import MOST_NAMES, Pool
from termkin.learning.swaps import SwapCounts
from termkin.ontology import Ontology
from termkin.ontology.schema import IS_FIRM

_NAMES_OF_RELATIVES = 4
_SIBLINGS_EACH = 6


@dataclass(frozen=True, eq=False)
class Swaps:
    """`same` keeps the meaning and `other` changes it. `kind` leads down is-a or part-of."""

    same: SwapCounts
    other: SwapCounts
    kind: SwapCounts

    @classmethod
    def none(cls) -> Self:
        nothing = Ragged.from_lengths(np.zeros(0, np.int64), np.zeros(0, np.uint64))
        return cls(*[SwapCounts.between(nothing, nothing)] * 3)

    @classmethod
    def learn(cls, pool: Pool, mates: Ints, candidates: Pairs, backgrounds: Sequence[Ontology]) -> Self:
        """From synonyms, the anchors in `mates`, the hierarchies, and the candidates that rival an anchor."""
        firm = pool.firm_names.where(~pool.is_trimmed[pool.firm_names.values])
        firm = Ragged(firm.offsets, pool.bag_of[firm.values])
        # An anchor's two classes count as one, with the names of both.
        owners = np.where(mates >= 0, np.minimum(mates, np.arange(len(pool))), np.arange(len(pool)))
        groups = [Ragged.from_pairs(owners[firm.rows], firm.values, len(pool)), *map(_synonyms, backgrounds)]
        synonyms = Ragged.from_lengths(
            *(np.concatenate([getattr(each, part) for each in groups]) for part in ("lengths", "values"))
        )
        a, b = candidates.a, candidates.b
        is_rival = ((mates[a] >= 0) | (mates[b] >= 0)) & (mates[a] != b)
        parents, disjoint = pool.partonomy.parents, pool.related("disjoint_with")
        apart = [(a[is_rival], b[is_rival]), (disjoint.rows, disjoint.values), _siblings(parents)]
        ones, others = map(np.concatenate, zip(*apart, strict=True))
        few = firm.first(_NAMES_OF_RELATIVES)
        return cls(
            SwapCounts.between(synonyms, synonyms),
            SwapCounts.between(few.take(np.append(ones, others)), few.take(np.append(others, ones))),
            SwapCounts.between(few.take(parents.rows), few.take(parents.values)),
        )

    def harmless(self, swaps: Ints) -> Floats:
        """From 0 to 1: how surely each swap keeps the meaning."""
        same = self.same[swaps]
        seen = np.flatnonzero(same)
        same[seen] /= same[seen] + self.other[swaps[seen]] + 1
        return same


def _synonyms(ontology: Ontology) -> Ragged:
    names = ontology.names.filter(IS_FIRM, ontology.live[ontology.names["term"].to_numpy()])
    return Ragged.from_pairs(names["term"].to_numpy(), bags_of(names["text"]), len(ontology)).first(
        MOST_NAMES
    )


def _siblings(parents: Ragged) -> tuple[Ints, Ints]:
    """Each child with the next few of the same parent."""
    order = np.argsort(parents.values, kind="stable")
    children, shared = parents.rows[order], parents.values[order]
    places = [np.flatnonzero(shared[step:] == shared[:-step]) for step in range(1, _SIBLINGS_EACH + 1)]
    later = [place + step for step, place in enumerate(places, 1)]
    return children[np.concatenate(places)], children[np.concatenate(later)]
