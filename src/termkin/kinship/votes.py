"""Which classes of the other ontology may be a subject's parents, and what speaks for each."""

import numpy as np
from scipy import sparse

from termkin.arrays import Columns, Floats, Ints, largest, places_within
from termkin.kinship.implied import Implied
from termkin.kinship.judge import Pairs
from termkin.kinship.matrices import (
    Matrix,
    averaging,
    cells,
    few,
    in_order,
    linking,
    listed,
    matrix,
    without_diagonal,
)
from termkin.kinship.pairing import Pairing
from termkin.kinship.topics import Topics
from termkin.retrieval.vectors import cosines_at

CANDIDATES = 32
_NEIGHBOURS = 24
# What each kind of vote counts for in choosing the candidates.
_WEIGHTS = {
    "alike": 1,
    "roughly_alike": 1,
    "over_alike": 1,
    "over_roughly_alike": 2,
    "two_over_alike": 0.3,
    "above_roughly_alike": 0.03,
    "mentioned": 0.5,
    "like_parent": 1,
    "like_ancestor": 0.2,
    "lowest_mate": 2,
    "mate_of_ancestor": 0.03,
    "over_siblings": 1,
    "above_siblings": 0.02,
    "over_children": 1,
    "above_children": 0.05,
}


class Votes:
    """The lookalikes of a subject vote, and so do the mates of its relatives. Its own mate has no say."""

    def __init__(self, pairing: Pairing, subjects: Ints, mates: Ints) -> None:
        self._pairing, self._mates, pool = pairing, mates, pairing.pool
        hierarchy, count = pool.ontology.hierarchy, len(pool)
        self._up, self.above = matrix(hierarchy.parents), without_diagonal(matrix(hierarchy.ancestors))
        searched = np.unique(hierarchy.ancestors.take(subjects).values)
        searched = searched[pool.centres.scales[searched] > 0]
        answers = pool.other_side(subjects)
        neighbours, nearness = pairing.nearest_classes(searched, answers, _NEIGHBOURS)

        def weighted(weights: Floats) -> Matrix:
            places = searched.repeat(neighbours.shape[1]), neighbours.ravel()
            return Matrix((weights.astype(np.float32).ravel(), places), (count, count))

        sharp, soft = (averaging(weighted(np.exp((nearness - 1) / scale))) for scale in (0.04, 0.15))
        asked = linking(subjects, subjects, count)
        votes = self._of_lookalikes(asked @ sharp, asked @ soft)
        votes |= self._of_relatives(asked, sharp * weighted(nearness.clip(0) ** 4))
        implied = Implied(pool, subjects, answers, soft, mates)
        votes["mentioned"] = implied.mentioned(subjects, answers)
        self._votes = {name: in_order(each.astype(np.float32)) for name, each in votes.items()}
        self._nearest, self._crowded = np.zeros((2, count), np.float32)
        self._nearest[searched], self._crowded[searched] = nearness[:, 0], nearness.mean(axis=1)
        self._branches = pool.summed(pool.centres, listed(few(matrix(hierarchy.ancestors).T, 1000)))
        self._children = np.bincount(hierarchy.parents.values, minlength=count)
        first_parents = hierarchy.parents.padded(1)[:, 0]
        self._brood = self._children[first_parents] * (first_parents >= 0)
        self._describers = (
            pairing.trained_wording.columns,
            pairing.structure.describer(mates),
            Topics(pool, answers, mates).columns,
            implied.columns,
        )

    def _of_lookalikes(self, sharp: Matrix, soft: Matrix) -> dict[str, Matrix]:
        up, above = self._up, self.above
        return {
            "alike": sharp,
            "roughly_alike": soft,
            "over_alike": sharp @ up,
            "over_roughly_alike": soft @ up,
            "two_over_alike": soft @ up @ up,
            "above_alike": sharp @ above,
            "above_roughly_alike": soft @ above,
            "under_alike": soft @ few(up.T, 12),
        }

    def _of_relatives(self, asked: Matrix, close: Matrix) -> dict[str, Matrix]:
        up, above, matched = self._up, self.above, np.flatnonzero(self._mates >= 0)
        across = linking(matched, self._mates[matched], len(self._mates))
        like_parent, mate_of_ancestor = asked @ up @ close, asked @ above @ across
        relatives = (
            few(without_diagonal(asked @ up @ few(up.T, 200)), 400),
            asked @ up.T,
            asked @ few(above.T, 400),
        )
        siblings, children, descendants = (averaging(each @ across) for each in relatives)
        return {
            "like_parent": like_parent,
            "over_like_parent": like_parent @ up,
            "above_like_parent": like_parent @ above,
            "like_ancestor": asked @ above @ close,
            "mate_of_parent": asked @ up @ across,
            "mate_of_ancestor": mate_of_ancestor,
            "lowest_mate": (mate_of_ancestor > 0) > (mate_of_ancestor @ above > 0),
            "above_a_mate": mate_of_ancestor @ above > 0,
            "over_siblings": siblings @ up,
            "above_siblings": siblings @ above,
            "mate_of_sibling": siblings > 0,
            "over_children": children @ up,
            "above_children": children @ above,
            "above_descendants": descendants @ above,
            "mate_of_descendant": descendants > 0,
        }

    def candidates(self) -> Pairs:
        votes = sparse.coo_array(
            in_order(sum(weight * self._votes[name] for name, weight in _WEIGHTS.items()))
        )
        is_named = self._pairing.pool.is_named[votes.col]
        pairs = Pairs.of(votes.row.astype(np.int64), votes.col.astype(np.int64))[is_named]
        return pairs[places_within(pairs.a, votes.data[is_named]) < CANDIDATES]

    def describe(self, a: Ints, b: Ints) -> Columns:
        columns: Columns = {name: np.sqrt(cells(each, a, b)) for name, each in self._votes.items()}
        for describe in self._describers:
            columns |= describe(a, b)
        centres, hierarchy = self._pairing.pool.centres, self._pairing.pool.ontology.hierarchy
        lineage = hierarchy.parents.take(a)
        return columns | {
            "closest_parent": largest(
                lineage.rows, cosines_at(centres, lineage.values, b[lineage.rows]), len(a)
            ),
            "like_branch": cosines_at(centres, a, b, self._branches),
            "branches_alike": cosines_at(self._branches, a, b),
            "leaf": self._children[b] == 0,
            "siblings_of_parent": np.log1p(self._brood[b]),
            "nearest": self._nearest[a],
            "crowded": self._crowded[a],
            "behind_nearest": columns["centres"] - self._nearest[a],
            "matched_elsewhere": (self._mates[b] >= 0) & (self._mates[b] != a),
            "depth": np.log(hierarchy.ancestors.lengths[b]),
            "own_depth": np.log(hierarchy.ancestors.lengths[a]),
            "kinds": np.log1p(self._children[b]),
            "all_kinds": np.log(hierarchy.descendant_counts[b]),
            "own_kinds": np.log(hierarchy.descendant_counts[a]),
        }
