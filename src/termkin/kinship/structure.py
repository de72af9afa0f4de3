"""The structural formal context: classes as objects, and their relations to anchors as attributes."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Columns, Floats, Ints, Ragged
from termkin.kinship.lattice import sharing
from termkin.kinship.pool import Pool
from termkin.retrieval.vectors import cosines_at

_MOST_RELATIVES = 150  # A class with more is so general that sharing some says little.
_MOST_SIBLINGS = 40


class Structure:
    """Each relation is a matrix of classes by their relatives."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        parents = matrix(pool.partonomy.parents)
        itself = sparse.eye_array(len(pool), dtype=np.float32, format="csr")
        self.above = sparse.csr_array(matrix(pool.partonomy.ancestors) - itself)
        links = pool.ontology.links.filter(~pl.col("relation").is_in(["is_a", "part_of", "disjoint_with"]))
        linked = matrix(Ragged.from_pairs(links["subject"].to_numpy(), links["object"].to_numpy(), len(pool)))
        siblings = parents @ few(parents.T, _MOST_SIBLINGS)
        self._relatives = {
            "parents": parents,
            "children": few(parents.T),
            "ancestors": self.above,
            "descendants": few(self.above.T),
            "siblings": few(siblings - siblings * itself),
            "links": few(linked + linked.T),
        }
        self._around = {
            name: pool.summed(pool.centres, Ragged(lists.indptr, lists.indices))
            for name, lists in self._relatives.items()
            if name in ("parents", "children")
        }

    def pairs(self, mates: Ints) -> pl.DataFrame:
        """Classes without a mate that stand in the same relation to an anchor, and have few rivals there."""
        anchors, found = self._anchors(mates), []
        is_free = self._pool.is_named & (mates < 0)
        for name in ("parents", "children"):
            terms, attributes = (self._relatives[name] @ anchors).nonzero()
            found.append(sharing(self._pool, terms[is_free[terms]], attributes[is_free[terms]]))
        return pl.concat(found)

    def describer(self, mates: Ints) -> Callable[[Ints, Ints], Columns]:
        anchors = self._anchors(mates)
        context = {
            name: sparse.csr_array(lists @ anchors).sorted_indices()
            for name, lists in self._relatives.items()
        }
        return partial(self._columns, anchors, context)

    def _columns(
        self, anchors: sparse.csr_array, context: dict[str, sparse.csr_array], a: Ints, b: Ints
    ) -> Columns:
        columns: Columns = {
            f"{name}_alike": cosines_at(vectors, a, b) for name, vectors in self._around.items()
        }
        for name, incidence in context.items():
            shared = overlap(incidence, a, incidence, b)
            columns[f"shared_{name}"] = np.log1p(shared)
            for side, terms in (("a", a), ("b", b)):
                anchored, relatives = (
                    np.diff(each.indptr)[terms] for each in (incidence, self._relatives[name])
                )
                columns[f"{name}_{side}"] = np.log1p(relatives)
                columns[f"anchored_{name}_{side}"] = anchored / (relatives + 1)
                columns[f"unshared_{name}_{side}"] = (anchored - shared) / (anchored + 1)
        for side, own, other in (("a", a, b), ("b", b, a)):
            columns |= {
                f"parents_above_{side}": np.log1p(
                    overlap(context["parents"], own, context["ancestors"], other)
                ),
                f"children_below_{side}": np.log1p(
                    overlap(context["children"], own, context["descendants"], other)
                ),
                f"crossed_{side}": np.log1p(
                    overlap(context["ancestors"], own, context["descendants"], other)
                ),
                f"mate_above_{side}": overlap(anchors, own, context["ancestors"], other),
                f"mate_below_{side}": overlap(anchors, own, context["descendants"], other),
                f"like_parents_{side}": cosines_at(self._pool.centres, own, other, self._around["parents"]),
                f"like_children_{side}": cosines_at(self._pool.centres, own, other, self._around["children"]),
            }
        return columns

    def _anchors(self, mates: Ints) -> sparse.csr_array:
        """Classes by anchors. An anchor has the number of its source class."""
        terms = np.flatnonzero(mates >= 0)
        return matrix(Ragged.from_pairs(terms, np.minimum(terms, mates[terms]), len(mates)))


def matrix(lists: Ragged) -> sparse.csr_array:
    ones = np.ones(len(lists.values), np.float32)
    return sparse.csr_array((ones, np.array(lists.values), np.array(lists.offsets)), (len(lists), len(lists)))


def few(lists: sparse.sparray, most: int = _MOST_RELATIVES) -> sparse.csr_array:
    """With ones for values, and the longer rows emptied."""
    rows = sparse.csr_array(lists > 0)
    own = Ragged(rows.indptr, rows.indices)
    return matrix(own.where((own.lengths <= most)[own.rows]))


def cells(values: sparse.sparray, rows: Ints, columns: Ints) -> Floats:
    found: Floats = _in_order(values)[rows, columns] if len(rows) else np.zeros(0)
    return found


def _in_order(values: sparse.sparray) -> sparse.csr_array:
    """Cells are found by bisection only in a matrix that is known to be sorted."""
    rows = values.tocsr()
    return rows if rows.has_canonical_format else rows.sorted_indices()


def overlap(first: sparse.csr_array, a: Ints, second: sparse.csr_array, b: Ints) -> Floats:
    """The inner product of each pair of rows."""
    shared: Floats = (first[a] * second[b]).sum(axis=1)
    return shared
