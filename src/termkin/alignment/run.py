"""One alignment, step by step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from termkin.alignment.choosing import IS_EXACT, KNOWN, Referee
from termkin.alignment.matcher import PROPOSAL_SCHEMA, Matcher
from termkin.alignment.result import SURE, Alignment, assemble, questions
from termkin.ontology import Ontology, Source
from termkin.ontology.building import side_by_side
from termkin.ontology.schema import Tables
from termkin.results import Relation


class Run:
    """A term is its position in the ontologies side by side. `supplied` has the pairs of the user's lists."""

    def __init__(
        self,
        parts: Sequence[Ontology],
        matcher: Callable[..., Matcher],
        known: pl.DataFrame,
        lists: pl.DataFrame | None,
        *,
        repair: bool,
    ) -> None:
        self._whole, starts = _side_by_side(parts), np.cumsum([0, *map(len, parts)])
        self._owners = np.repeat(np.arange(len(parts)), np.diff(starts))
        self._referee, self._known, self._lists = Referee(self._whole, self._owners, repair), known, lists
        self.supplied = (
            None
            if lists is None
            else lists.select("a", "b").filter(pl.min_horizontal("a", "b") >= 0).unique()
        )
        is_property = self._whole.terms.select(
            (pl.col("kind") != "class") & pl.col("label").is_not_null()
        ).to_series()
        is_asked = np.concatenate([part.alignable for part in parts]) | is_property.to_numpy()
        self._asked = np.flatnonzero(is_asked) if self.supplied is None else np.unique(self.supplied["a"])
        equal = known.filter(IS_EXACT, ~pl.col("rejected"))
        self._matchers = [
            matcher([parts[one], parts[other]], starts[[one, other]].tolist(), known=equal)
            for one, other in combinations(range(len(parts)), 2)
        ]

    def equivalences(
        self, least: float, *, many_to_many: bool, among: pl.DataFrame | None = None
    ) -> pl.DataFrame:
        proposals = pl.concat(matcher.equivalents(among) for matcher in self._matchers)
        proposals = proposals.with_columns(confidence="either") if many_to_many else proposals
        proposals = _curated(proposals, self._known, self._whole, exact=True)
        proposals = proposals if among is None else proposals.join(among, on=["a", "b"], how="semi")
        return self._referee.equivalences(proposals, least, one_to_one=not many_to_many)

    def subsumptions(self, decided: pl.DataFrame, least: float, *, children: bool) -> pl.DataFrame:
        """A class whose equivalent is in doubt gets parents too, as runners-up."""
        equal, supplied = decided.filter("chosen"), self.supplied
        if supplied is not None:  # To ask for a class's parents is to say that it has no equivalent.
            equal, decided = equal.join(supplied, on="a", how="anti"), decided.clear()
        sure, sides = equal.filter(pl.col("confidence") >= SURE), (0, 1) if children else (0,)
        proposals = pl.concat(
            matcher.parents(side, sure, equal, supplied) for matcher in self._matchers for side in sides
        )
        proposals = _curated(proposals, self._known, self._whole, exact=False)
        if supplied is not None:  # A list may hold any ancestor, and need not hold the lowest.
            proposals = proposals.join(supplied, on=["a", "b"], how="semi").with_columns(merit="confidence")
        return self._referee.with_subsumptions(decided, proposals, least)

    def result(self, decided: pl.DataFrame, top: int, method: str) -> Alignment:
        rows, cycles = questions(self._owners, self._asked), self._referee.cycles(decided)
        result = assemble(
            self._whole, self._owners, rows, decided, cycles, top if self._lists is None else None, method
        )
        if self._lists is None:
            return result
        scored = self._lists.drop("score").join(
            decided.select("a", "b", score="merit"), on=["a", "b"], how="left"
        )
        scored = scored.with_columns(pl.col("score").fill_null(0)).sort("row", -pl.col("score"), "id")
        return replace(result, ranked=scored.drop("a", "b"))


def _side_by_side(parts: Sequence[Ontology]) -> Ontology:
    """Each part is one source. Two releases of an ontology get different names."""
    names = [part.sources[0].name for part in parts]
    sources: list[Source] = [
        replace(part.sources[0], name=name if names.count(name) == 1 else f"{name} ({number})")
        for number, (name, part) in enumerate(zip(names, parts, strict=True), 1)
    ]
    tables = [
        Tables(
            part.terms.with_columns(source=pl.lit(number, pl.UInt16)),
            part.names.clear(),
            part.links,
            part.annotations.clear(),
        )
        for number, part in enumerate(parts)
    ]
    return Ontology(*side_by_side(tables), tuple(sources), "")


def _curated(proposals: pl.DataFrame, known: pl.DataFrame, whole: Ontology, *, exact: bool) -> pl.DataFrame:
    """With the curators' mappings of that kind, and without the pairs that they ruled out or settled."""
    own = known.filter(
        exact == IS_EXACT, pl.col("relation") != Relation.RELATED.value, ~pl.col("rejected"), pl.col("b") >= 0
    )
    labels = whole.terms["label"].gather(own["b"])
    own = own.drop("rejected").with_columns(
        merit=1.0, confidence=1.0, matched_name=labels, reason=pl.lit(KNOWN)
    )
    # That two classes are not equivalent leaves it open whether one is above the other.
    settled = known if exact else known.filter(~(IS_EXACT & pl.col("rejected")))
    open_ones = proposals.join(settled, on=["a", "b"], how="anti", maintain_order="left")
    if exact:
        open_ones = open_ones.join(known.filter(pl.col("b") < 0), on="a", how="anti", maintain_order="left")
    return pl.concat([open_ones, own], how="diagonal_relaxed").select(*PROPOSAL_SCHEMA)
