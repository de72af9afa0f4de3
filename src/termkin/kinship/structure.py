"""The structural formal context: classes as objects, and their relations to anchors as attributes."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from termkin.arrays import Columns, Ints
from termkin.kinship.lattice import sharing
from termkin.kinship.matrices import Matrix, few, in_order, linking, listed, matrix, overlap, without_diagonal
from termkin.kinship.pool import Pool
from termkin.retrieval.vectors import cosines_at

_MOST_RELATIVES = 150  # A class with more is so general that sharing some says little.
_MOST_SIBLINGS = 40


class Structure:
    """Each relation is a matrix of classes by their relatives."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        parents = matrix(pool.partonomy.parents)
        self.above = without_diagonal(matrix(pool.partonomy.ancestors))
        links = pool.ontology.links.filter(~pl.col("relation").is_in(["is_a", "part_of", "disjoint_with"]))
        linked = linking(links["subject"].to_numpy(), links["object"].to_numpy(), len(pool))
        self._relatives = {
            "parents": parents,
            "children": few(parents.T, _MOST_RELATIVES),
            "ancestors": self.above,
            "descendants": few(self.above.T, _MOST_RELATIVES),
            "siblings": few(without_diagonal(parents @ few(parents.T, _MOST_SIBLINGS)), _MOST_RELATIVES),
            "links": few(linked + linked.T, _MOST_RELATIVES),
        }
        self._around = {
            name: pool.summed(pool.centres, listed(self._relatives[name])) for name in ("parents", "children")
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
        context = {name: in_order(lists @ anchors) for name, lists in self._relatives.items()}
        return partial(self._columns, anchors, context)

    def _columns(self, anchors: Matrix, context: dict[str, Matrix], a: Ints, b: Ints) -> Columns:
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

    def _anchors(self, mates: Ints) -> Matrix:
        """Classes by anchors. An anchor has the number of its source class."""
        terms = np.flatnonzero(mates >= 0)
        return linking(terms, np.minimum(terms, mates[terms]), len(mates))
