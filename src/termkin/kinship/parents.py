"""The most specific classes of the other ontology above a class that has no equivalent there."""

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Bools, Columns, Floats, Ints, Ragged, largest, places_within
from termkin.kinship.judge import Aligner, Pairs, best_rival, shares
from termkin.kinship.pairing import Pairing
from termkin.kinship.structure import cells, few, matrix
from termkin.kinship.topics import Topics
from termkin.kinship.wording import EXPLAINING
from termkin.retrieval.vectors import cosines_at

BY_VOTES, IN_CONTEXT = "parent_by_votes", "parent_in_context"
_NEIGHBOURS = 24
CANDIDATES = 32
CONTENDERS = 12
_AT_ONCE = 4000


class Votes:
    """Which classes the lookalikes of a subject, and the mates of its relatives, point to as its parents.

    Each kind of vote is a matrix of subjects by classes. The subjects' own mates have no say.
    """

    def __init__(self, pairing: Pairing, subjects: Ints, mates: Ints) -> None:
        self.pairing, self.mates = pairing, mates
        pool = pairing.pool
        hierarchy, count = pool.ontology.hierarchy, len(pool)
        itself = sparse.eye_array(count, dtype=np.float32, format="csr")
        self.up = up = matrix(hierarchy.parents)
        self.above = above = sparse.csr_array(matrix(hierarchy.ancestors) - itself)
        self.siblings = few(up @ few(up.T, 200) - itself * (up * up).sum(axis=1), 400)
        asked = matrix(Ragged.from_pairs(subjects, subjects, count))
        matched = np.flatnonzero(mates >= 0)
        across = matrix(Ragged.from_pairs(matched, mates[matched], count))
        searched = np.unique(hierarchy.ancestors.take(subjects).values)
        searched = searched[pool.centres.scales[searched] > 0]
        neighbours, nearness = pairing.nearest_classes(searched, _NEIGHBOURS)

        def weighted(weights: Floats) -> sparse.csr_array:
            places = searched.repeat(neighbours.shape[1]), neighbours.ravel()
            return sparse.csr_array((weights.astype(np.float32).ravel(), places), (count, count))

        sharp, soft = (_averaging(weighted(np.exp((nearness - 1) / scale))) for scale in (0.04, 0.15))
        close = sharp * weighted(nearness.clip(0) ** 4)
        by_parents, by_ancestors = asked @ up @ close, asked @ above @ close
        sharp, soft = asked @ sharp, asked @ soft
        over = asked @ above @ across
        siblings, children, under = (
            _averaging(asked @ each @ across) for each in (self.siblings, up.T, few(above.T, 400))
        )
        self.matrices = {
            "alike": sharp,
            "roughly_alike": soft,
            "over_alike": sharp @ up,
            "over_roughly_alike": soft @ up,
            "two_over_alike": soft @ up @ up,
            "above_alike": sharp @ above,
            "above_roughly_alike": soft @ above,
            "under_alike": soft @ few(up.T, 12),
            "like_parent": by_parents,
            "over_like_parent": by_parents @ up,
            "above_like_parent": by_parents @ above,
            "like_ancestor": by_ancestors,
            "mate_of_parent": asked @ up @ across,
            "mate_of_ancestor": over,
            "lowest_mate": (over > 0) > (over @ above > 0),
            "above_a_mate": over @ above > 0,
            "over_siblings": siblings @ up,
            "above_siblings": siblings @ above,
            "mate_of_sibling": siblings > 0,
            "over_children": children @ up,
            "above_children": children @ above,
            "above_descendants": under @ above,
            "mate_of_descendant": under > 0,
        }
        self.matrices = {
            name: sparse.csr_array(each, dtype=np.float32).sorted_indices()
            for name, each in self.matrices.items()
        }
        self._nearest = np.zeros((2, count), np.float32)
        self._nearest[:, searched] = nearness[:, 0], nearness.mean(axis=1)
        branches = few(matrix(hierarchy.ancestors).T, 1000)
        self._branches = pool.summed(pool.centres, Ragged(branches.indptr, branches.indices))
        self._topics = Topics(pool, pool.sides[int(subjects[0] < pool.split)], mates)
        self._describe_structure = pairing.structure.describer(mates)
        self._children = np.bincount(hierarchy.parents.values, minlength=count)

    def candidates(self) -> Pairs:
        weights = {
            "alike": 1,
            "roughly_alike": 1,
            "over_alike": 1,
            "over_roughly_alike": 2,
            "two_over_alike": 0.3,
        }
        weights |= {"lowest_mate": 2, "mate_of_ancestor": 0.03, "over_siblings": 1, "over_children": 1}
        weights |= {
            "above_roughly_alike": 0.03,
            "above_children": 0.05,
            "above_siblings": 0.02,
            "like_parent": 1,
            "like_ancestor": 0.2,
        }
        votes = sparse.coo_array(sum(weight * self.matrices[name] for name, weight in weights.items()))
        votes.sum_duplicates()
        a, b = (each.astype(np.int64) for each in votes.coords)
        kept = places_within(a, votes.data * self.pairing.pool.is_named[b]) < CANDIDATES
        kept &= self.pairing.pool.is_named[b]
        return Pairs.of(a[kept], b[kept])

    def describe(self, a: Ints, b: Ints) -> Columns:
        hierarchy = self.pairing.pool.ontology.hierarchy
        votes = {name: np.sqrt(each[a, b]) if len(a) else np.zeros(0) for name, each in self.matrices.items()}
        columns = self.pairing.wording.columns(a, b) | self._describe_structure(a, b) | votes
        columns |= self._topics.columns(a, b)
        centres, lineage = self.pairing.pool.centres, hierarchy.parents.take(a)
        to_parents = cosines_at(centres, lineage.values, b[lineage.rows])
        return columns | {
            "closest_parent": largest(lineage.rows, to_parents, len(a)),
            "like_branch": cosines_at(centres, a, b, self._branches),
            "branches_alike": cosines_at(self._branches, a, b),
            "leaf": self._children[b] == 0,
            "siblings_of_parent": np.log1p(
                self._children[np.append(hierarchy.parents.values, 0)[hierarchy.parents.offsets[b]]]
            ),
            "nearest": self._nearest[0, a],
            "crowded": self._nearest[1, a],
            "behind_nearest": columns["centres"] - self._nearest[0, a],
            "matched_elsewhere": (self.mates[b] >= 0) & (self.mates[b] != a),
            "depth": np.log(hierarchy.ancestors.lengths[b]),
            "own_depth": np.log(hierarchy.ancestors.lengths[a]),
            "kinds": np.log1p(self._children[b]),
            "all_kinds": np.log(hierarchy.descendant_counts[b]),
            "own_kinds": np.log(hierarchy.descendant_counts[a]),
        }

    def placed(self, pairs: Pairs, chances: Floats) -> sparse.csr_array:
        some = chances > 0
        return sparse.csr_array((chances[some], (pairs.a[some], pairs.b[some])), self.up.shape)

    def in_context(self, pairs: Pairs, odds: Floats, competing: Bools) -> Pairs:
        """With where the first judgement, `odds`, puts the subject and its relatives.

        Pairs that are not `competing` are described without being anybody's rival.
        """
        a, b, share = pairs.a, pairs.b, shares(pairs.a, odds, competing)
        placed = self.placed(pairs, share * (competing & (share > 0.01)))
        rivals = best_rival(a, np.where(competing, odds, -12), -12)
        suitors = placed.sum(axis=0)[b] - cells(placed, a, b)
        columns: Columns = {
            "odds": odds.clip(-12, 12),
            "share": share,
            "lead": (odds - rivals).clip(-8, 8),
            "rival": rivals.clip(max=12),
            "suitors": np.log1p(suitors.clip(0)),
            "mass_below": cells(placed @ self.above, a, b),
            "mass_just_below": cells(placed @ self.up, a, b),
            "mass_above": (placed[a] * self.above[b]).sum(axis=1),
            "mass_just_above": (placed[a] * self.up[b]).sum(axis=1),
        }
        is_placed = sparse.diags_array((placed.sum(axis=1) > 0).astype(np.float32))
        for name, relatives in (("parents", self.up), ("siblings", self.siblings), ("children", self.up.T)):
            theirs = _averaging(is_placed @ relatives @ is_placed) @ placed
            columns[f"{name}_placed"] = cells(theirs, a, b)
            columns[f"{name}_placed_below"] = cells(theirs @ self.above, a, b)
        return pairs.plus(columns)


def contenders(pairs: Pairs, odds: Floats) -> Bools:
    return places_within(pairs.a, odds) < CONTENDERS


def _averaging(weights: sparse.sparray) -> sparse.csr_array:
    """Each row summing to 1, or to 0."""
    return sparse.csr_array(sparse.diags_array(1 / weights.sum(axis=1).clip(1e-30)) @ weights)


def find_parents(
    pairing: Pairing, aligner: Aligner, subjects: Ints, mates: Ints, extra: Pairs | None = None
) -> pl.DataFrame:
    """The contenders and any `extra` pairs, with the columns that explain them.

    `merit` is the chance that `b` is the most specific class above `a`, and `confidence` that it is above it.
    """
    votes, judges = Votes(pairing, subjects, mates), aligner.judges
    candidates, parts = votes.candidates(), []
    # Only the contenders' features are kept, which bounds the memory.
    for rows in np.split(
        np.arange(len(candidates)), np.flatnonzero(np.diff(candidates.a))[_AT_ONCE::_AT_ONCE] + 1
    ):
        pairs = candidates[rows].described(votes.describe)
        odds = judges[BY_VOTES](pairs)
        kept = contenders(pairs, odds)
        parts.append((pairs[kept], odds[kept]))
    pairs, odds = (
        parts[0][0].followed_by(*(part[0] for part in parts[1:])),
        np.concatenate([part[1] for part in parts]),
    )
    count = len(pairs)
    if extra is not None:
        extra = extra.other_than(pairs).described(votes.describe)
        pairs, odds = pairs.followed_by(extra), np.concatenate([odds, judges[BY_VOTES](extra)])
    competing = np.arange(len(pairs)) < count
    pairs = votes.in_context(pairs, odds, competing)
    share = shares(pairs.a, (odds + judges[IN_CONTEXT](pairs)) / 2, competing)
    below = cells(votes.placed(pairs, share * competing) @ votes.above, pairs.a, pairs.b)
    return pairs.to_frame([*EXPLAINING, "mate_of_parent", "over_siblings"]).with_columns(
        merit=share, confidence=aligner.calibrations[IN_CONTEXT](share + below)
    )
