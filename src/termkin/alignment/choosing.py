"""From proposals to an alignment that is consistent with itself and with the ontologies.

A frame of proposals gains `chosen`, `indirect`, and `removed`, which says why a likely mapping was dropped.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from termkin.alignment import clusters
from termkin.alignment.repair import Clash, Logic, cycles
from termkin.arrays import Bools, Ints, places_within
from termkin.engine.selection import stable_marriage
from termkin.ontology import Ontology
from termkin.results import Relation

KNOWN = "a known mapping"
IS_EXACT = pl.col("relation") == Relation.EXACT.value
_IS_NARROWER = pl.col("relation") == Relation.NARROWER.value
ENDS = {
    "lower": pl.when(_IS_NARROWER).then("b").otherwise("a"),
    "upper": pl.when(_IS_NARROWER).then("a").otherwise("b"),
}
_SECOND_CHOICES = 3
_FURTHER_PARENT = 0.3


@dataclass(frozen=True, eq=False)
class Referee:
    """`whole` holds the ontologies side by side, and `owners` says whose each term is."""

    whole: Ontology
    owners: Ints
    repairs: bool

    @cached_property
    def _logic(self) -> Logic:
        return Logic(self.whole)

    @cached_property
    def _labels(self) -> list[str]:
        return self.whole.terms["label"].fill_null(self.whole.terms["id"]).to_list()

    def equivalences(self, proposals: pl.DataFrame, least: float, *, one_to_one: bool) -> pl.DataFrame:
        """A class whose best match is dropped may take its next best."""
        proposals = _undecided(proposals).sort(-pl.col("confidence"), -pl.col("merit"), "a", "b")
        a, b = proposals["a"].to_numpy(), proposals["b"].to_numpy()
        is_known = (proposals["reason"] == KNOWN).to_numpy()
        for _ in range(1 + _SECOND_CHOICES):
            chosen = ((proposals["confidence"] >= least) & proposals["removed"].is_null()).to_numpy()
            if one_to_one:
                chosen = self._one_to_one(a, b, chosen, is_known)
            before = proposals["removed"].count()
            proposals = self._repaired(proposals.with_columns(chosen=chosen))
            if proposals["removed"].count() == before:
                break
        return self._with_implied(proposals) if self.owners[-1] > 1 else proposals

    def _one_to_one(self, a: Ints, b: Ints, likely: Bools, is_known: Bools) -> Bools:
        """Of pairs, best first: the known ones, and those that give a class one mate in an ontology."""
        ones, others, chosen = self._question(a, b), self._question(b, a), likely.copy()
        chosen[chosen] = stable_marriage(ones[chosen], others[chosen], np.zeros(chosen.sum()))
        chosen &= ~np.isin(ones, ones[is_known]) & ~np.isin(others, others[is_known])
        chosen |= is_known
        if self.owners[-1] > 1:
            chosen[chosen] = clusters.consistent(a[chosen], b[chosen], self.owners) | is_known[chosen]
        return chosen

    def _question(self, terms: Ints, answers: Ints) -> Ints:
        """One number for each term and the ontology of its answer."""
        return terms * len(self.whole.sources) + self.owners[answers]

    def with_subsumptions(self, decided: pl.DataFrame, proposals: pl.DataFrame, least: float) -> pl.DataFrame:
        """A class without an equivalent takes its likeliest parent, and any that are nearly as likely."""
        proposals = _undecided(proposals).sort(-pl.col("merit"), "a", "b")
        lower, upper = (proposals.select(end).to_series().to_numpy() for end in ENDS.values())
        equal = decided.filter("chosen")
        ones, others = (np.concatenate([equal[first], equal[second]]) for first, second in ("ab", "ba"))
        asked, merit = self._question(lower, upper), proposals["merit"].to_numpy()
        places = places_within(asked, merit)
        chosen = ((places == 0) | (merit > _FURTHER_PARENT)) & (proposals["confidence"].to_numpy() >= least)
        chosen &= ~np.isin(asked, self._question(ones, others))
        chosen[chosen] = ~self._repeats(asked[chosen], upper[chosen])
        chosen |= (proposals["reason"] == KNOWN).to_numpy()
        return self._without_cycles(
            self._repaired(pl.concat([decided, proposals.with_columns(chosen=chosen)], how="diagonal"))
        )

    def cycles(self, decided: pl.DataFrame) -> list[list[int]]:
        chosen = decided.filter("chosen")
        edges = pl.concat([chosen.select(**ENDS), chosen.filter(IS_EXACT).select(lower="b", upper="a")])
        return cycles(self.whole, edges["lower"].to_numpy(), edges["upper"].to_numpy())

    def _repeats(self, asked: Ints, parents: Ints) -> Bools:
        """Which parents, best first, lie above or below a better one of the same class."""
        rows = pl.DataFrame({"asked": asked, "parent": parents}).with_row_index()
        twos = rows.join(rows, on="asked").filter(pl.col("index_right") < pl.col("index"))
        one, other = twos["parent"].to_numpy(), twos["parent_right"].to_numpy()
        ancestors = self.whole.hierarchy.ancestors
        in_line = ancestors.take(one).holds(other[:, None]) | ancestors.take(other).holds(one[:, None])
        return np.isin(rows["index"], twos["index"].filter(in_line[:, 0]))

    def _repaired(self, proposals: pl.DataFrame) -> pl.DataFrame:
        """Equivalences outweigh subsumptions. A curator's mapping stands, whatever it clashes with."""
        if not self.repairs:
            return proposals
        is_known = pl.col("reason") == KNOWN
        weight = pl.col("confidence") * pl.when(is_known).then(1e6).when(IS_EXACT).then(1e3).otherwise(1)
        chosen = (
            proposals.with_row_index()
            .filter("chosen")
            .select("index", **ENDS, mutual=IS_EXACT, weight=weight, known=is_known)
        )
        clashes = self._logic.repair(
            *(chosen[name].to_numpy() for name in ("lower", "upper", "mutual", "weight"))
        )
        rows, stands = chosen["index"].to_list(), chosen["known"].to_list()
        return _dropped(
            proposals, {rows[at]: self._explained(clash) for at, clash in clashes.items() if not stands[at]}
        )

    def _explained(self, clash: Clash) -> str:
        witness, one, other = (self._labels[term] for term in (clash.witness, clash.one, clash.other))
        return f"it would put {witness!r} under both {one!r} and {other!r}, which are disjoint"

    def _without_cycles(self, proposals: pl.DataFrame) -> pl.DataFrame:
        """The weakest subsumption of each cycle goes, until none is in one."""
        while True:
            groups = self.cycles(proposals)
            group_of = np.full(len(self.whole), -1)
            for number, terms in enumerate(groups):
                group_of[terms] = number
            first, second = (group_of[proposals[end].to_numpy()] for end in "ab")
            inside = (
                proposals.with_row_index().with_columns(group=first).filter((first >= 0) & (first == second))
            )
            inside = inside.filter("chosen", ~IS_EXACT, pl.col("reason") != KNOWN)
            if inside.is_empty():
                return proposals
            weakest = inside.filter(
                pl.col("confidence") <= pl.col("confidence").quantile(0.25, "lower").over("group")
            )
            proposals = _dropped(proposals, dict.fromkeys(weakest["index"], "it would close a cycle"))

    def _with_implied(self, proposals: pl.DataFrame) -> pl.DataFrame:
        implied, terms = clusters.implied(proposals.filter("chosen")), self.whole.terms
        implied = implied.filter(self.owners[implied["a"]] != self.owners[implied["b"]])
        implied = implied.select(
            "a",
            "b",
            "confidence",
            merit="confidence",
            relation=pl.lit(Relation.EXACT.value),
            reason="indirect, by way of " + terms["id"].gather(implied["via"]),
            chosen=True,
            indirect=True,
        )
        return pl.concat(
            [implied, proposals.join(implied, on=["a", "b"], how="anti", maintain_order="left")],
            how="diagonal",
        )


def _undecided(proposals: pl.DataFrame) -> pl.DataFrame:
    return proposals.with_columns(chosen=False, indirect=False, removed=pl.lit(None, pl.String))


def _dropped(proposals: pl.DataFrame, causes: dict[int, str]) -> pl.DataFrame:
    rows = pl.int_range(pl.len())
    removed = pl.coalesce(rows.replace_strict(causes, default=None, return_dtype=pl.String), "removed")
    return proposals.with_columns(removed=removed, chosen=pl.col("chosen") & removed.is_null())
