"""How alike two terms, or two annotated texts, are by what subsumes them."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Floats, Ints, Ragged
from termkin.errors import InputError
from termkin.ontology.hierarchy import Hierarchy
from termkin.ontology.ontology import Ontology

# Is-a, part-of and has-characteristic with its inverse, by name or by id.
SUBSUMING = (
    r"(?i)^(.*[:/#])?(is.a|(is.a.or.)?part.of|has.(characteristic|quality)|bearer.of|inheres.in"
    r"|characteristic.of)$|(^|/)(BFO.0000050|(BFO|RO).000005[23]|RO.0000086)$"
)


class Measure(StrEnum):
    """Batet and Jaccard are the same ratio, but Batet follows is-a links alone."""

    BATET = "batet"
    SIMGIC = "simgic"
    JACCARD = "jaccard"
    MAXIC = "maxic"

    @classmethod
    def parse(cls, name: str) -> Self:
        try:
            return cls(name.lower())
        except ValueError:
            raise InputError(f"{name}: not a measure; choose from {', '.join(cls)}") from None

    def ancestors(self, ontology: Ontology) -> Ragged:
        """What subsumes each term, itself included."""
        if self is Measure.BATET:
            return ontology.hierarchy.ancestors
        links = ontology.links.filter(pl.col("relation").str.contains(SUBSUMING))
        return Hierarchy.from_edges(
            links["subject"].to_numpy(), links["object"].to_numpy(), len(ontology)
        ).ancestors


@dataclass(frozen=True, eq=False)
class Profiles:
    """A corpus of items, each with its distinct subsumers."""

    subsumers: Ragged
    measure: Measure

    def __len__(self) -> int:
        return len(self.subsumers)

    @cached_property
    def information_content(self) -> Floats:
        """`-ln` of the share of the items that each class subsumes."""
        counts: Ints = np.bincount(self.subsumers.values).clip(1)
        return np.log(len(self) / counts).astype(np.float32)

    def among(self, items: Ints) -> Floats:
        """The similarity of every pair of these items, from 0 to 1.

        simGIC is the information content of the shared subsumers over that of all subsumers (Pesquita and
        colleagues, 2008). maxIC is that of the most specific shared one, over the highest possible.
        """
        lists = self.subsumers.take(items)
        classes, columns = np.unique(lists.values, return_inverse=True)
        if self.measure is Measure.MAXIC:
            members = Ragged.from_pairs(columns, lists.rows, len(classes))
            return _most_specific(members, self.information_content[classes] / np.log(len(self)), len(items))
        weights = np.ones(len(columns), np.float32)
        if self.measure is Measure.SIMGIC:
            weights = self.information_content[lists.values]
        weighted = sparse.csr_array((weights, columns, lists.offsets), (len(items), len(classes)))
        held = np.zeros((len(classes), len(items)), np.float32)
        held[columns, lists.rows] = 1
        shared = weighted @ held
        own = shared.diagonal()
        either = own[:, None] + own - shared
        # Two items with nothing but what subsumes everything are the same item.
        ratios: Floats = np.divide(shared, either, out=np.ones_like(shared), where=either > 0)
        return ratios


def _most_specific(members: Ragged, contents: Floats, count: int) -> Floats:
    highest = np.zeros((count, count), np.float32)
    for subsumer in np.argsort(contents):
        highest[members[subsumer][:, None], members[subsumer]] = contents[subsumer]
    return highest


def steps_between(hierarchy: Hierarchy, a: Ints, b: Ints, most: int) -> Ints:
    """For each pair, the fewest is-a links up to a shared ancestor and down again, or else `most`."""
    paths = _climb(hierarchy, a, most).join(_climb(hierarchy, b, most), on=["pair", "term"])
    steps = np.full(len(a), most)
    np.minimum.at(steps, paths["pair"].to_numpy(), (paths["steps"] + paths["steps_right"]).to_numpy())
    return steps


def _climb(hierarchy: Hierarchy, terms: Ints, most: int) -> pl.DataFrame:
    levels = [pl.DataFrame({"pair": np.arange(len(terms)), "term": terms.astype(np.int64), "steps": 0})]
    for steps in range(1, most):
        parents = hierarchy.parents.take(levels[-1]["term"].to_numpy())
        pairs = levels[-1]["pair"].gather(parents.rows)
        level = pl.DataFrame({"pair": pairs, "term": parents.values.astype(np.int64)})
        levels.append(level.unique().with_columns(steps=pl.lit(steps)))
    return pl.concat(levels, how="vertical_relaxed")
