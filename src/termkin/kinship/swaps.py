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
from termkin.kinship.lexicon import bags_of
from termkin.kinship.names import IS_FIRM
from termkin.kinship.pool import MOST_NAMES, Pool
from termkin.ontology import Ontology

_NAMES_OF_RELATIVES = 4
_SIBLINGS_EACH = 6


@dataclass(frozen=True, eq=False)
class Counts:
    """For a swap, in how many pairs of classes it was seen."""

    swaps: Ints
    counts: Floats

    @classmethod
    def of(cls, bags: Ragged, first: Ints, second: Ints, *, symmetric: bool = False) -> Self:
        pairs, ones, others = bags.take(first).crossed(bags.take(second))
        swaps = ones - others
        if symmetric:
            pairs, swaps = np.tile(pairs, 2), np.concatenate([swaps, -swaps])
        order = np.lexsort((pairs, swaps))
        pairs, swaps = pairs[order], swaps[order]
        is_new = np.append(True, (pairs[1:] != pairs[:-1]) | (swaps[1:] != swaps[:-1]))[: len(swaps)]
        swaps, counts = np.unique(swaps[is_new & (swaps != 0)], return_counts=True)
        return cls(np.append(swaps, np.uint64(2**64 - 1)), np.append(counts, 0).astype(np.float32))

    def __getitem__(self, swaps: Ints) -> Floats:
        places = np.searchsorted(self.swaps, swaps)
        found: Floats = self.counts[places] * (self.swaps[places] == swaps)
        return found


@dataclass(frozen=True, eq=False)
class Swaps:
    """`same` keeps the meaning and `other` changes it. `kind` leads down is-a or part-of."""

    same: Counts
    other: Counts
    kind: Counts

    @classmethod
    def learn(cls, pool: Pool, mates: Ints, a: Ints, b: Ints, backgrounds: Sequence[Ontology]) -> Self:
        """From synonyms, the anchors in `mates`, the hierarchies, and those pairs that rival an anchor."""
        firm = pool.names.where(~pool.is_loose[pool.names.values] & ~pool.is_trimmed[pool.names.values])
        firm = Ragged(firm.offsets, pool.bag_of[firm.values])
        # An anchor's two classes count as one, with the names of both.
        owners = np.where(mates >= 0, np.minimum(mates, np.arange(len(pool))), np.arange(len(pool)))
        groups = [Ragged.from_pairs(owners[firm.rows], firm.values, len(pool)), *map(_synonyms, backgrounds)]
        synonyms = Ragged.from_lengths(
            *(np.concatenate([getattr(each, part) for each in groups]) for part in ("lengths", "values"))
        )
        is_rival = ((mates[a] >= 0) | (mates[b] >= 0)) & (mates[a] != b)
        parents, disjoint = pool.partonomy.parents, pool.related("disjoint_with")
        apart = [(a[is_rival], b[is_rival]), (disjoint.rows, disjoint.values), _siblings(parents)]
        few, each = firm.first(_NAMES_OF_RELATIVES), np.arange(len(synonyms))
        return cls(
            Counts.of(synonyms, each, each),
            Counts.of(few, *map(np.concatenate, zip(*apart, strict=True)), symmetric=True),
            Counts.of(few, parents.rows, parents.values),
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
