"""Traits against traits."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from termkin.arrays import Floats
from termkin.comparison.answers import IS_SAME, as_mappings
from termkin.comparison.groups import cohort_table, grouped, summary
from termkin.comparison.heat_map import HeatMap, shown
from termkin.comparison.judge import Judge, Via
from termkin.comparison.pool import OTHER_WORD
from termkin.comparison.traits import Given, Texts, Traits, as_traits
from termkin.engine.decide import ACCEPT_FROM
from termkin.engine.selection import stable_marriage
from termkin.errors import InputError
from termkin.formats.files import File
from termkin.mapping.mapper import as_texts, check_top, minimum
from termkin.results import Mappings

LEAST_CONFIDENCE = 0.45
MAX_MATRIX = 10_000
NEIGHBOURS = 5
_CONSIDERED = 8


class Comparer:
    """Compares lists of traits. Build it once, and call it often, from any thread.

    A list is a `Traits`, a file, or texts.

    :param via: An ontology, whose hierarchy then measures similarity, or a `Mapper` to one.
    :param method: `default`, `fast`, or one that only measures similarity: `static`, `tfidf`, `levenshtein`.
    :param model: Any model that `Mapper` takes. It only measures similarity, or with `via` finds the terms.
    """

    def __init__(
        self,
        *,
        via: Via | None = None,
        method: str = "default",
        model: File | None = None,
        pooling: str | None = None,
        device: str = "cpu",
    ) -> None:
        self._judge = Judge(via, method, model, pooling, device)

    def match(
        self,
        a: Given,
        b: Given,
        *,
        top: int = 1,
        min_confidence: float | None = None,
        min_score: float | None = None,
        one_to_one: bool = False,
    ) -> Mappings:
        """For each trait of `a`, the trait of `b` that is the same, or none. `b`'s traits are the terms.

        :param top: How many to list for each, best first.
        :param min_confidence: Below this, none fits. 0.45 by default; 0 never abstains.
        :param min_score: The same for the methods that only measure similarity.
        :param one_to_one: Use each row of `b` at most once.
        """
        check_top(top)
        least, k = self._least(min_confidence, min_score, LEAST_CONFIDENCE), max(top, _CONSIDERED)
        first, second = as_traits(a, "A"), as_traits(b, "B")
        asked, rows = (first, None) if one_to_one else first.distinct()
        among = second if one_to_one else second.distinct()[0]
        pairs = self._judge.pairs([asked, among], [(0, 1)], k, top).with_columns(pl.col("b") - len(asked))
        is_likely = (pairs["merit"] >= least).to_numpy()
        chosen = is_likely & pairs["a"].is_first_distinct().to_numpy()
        if one_to_one:
            likely = pairs.filter(is_likely)
            preference = (likely["merit"] + 1e-6 * likely["same_words"]).to_numpy()
            chosen[is_likely] = stable_marriage(likely["a"].to_numpy(), likely["b"].to_numpy(), preference)
        found = as_mappings(
            asked, among, pairs.with_columns(chosen=chosen, taken=is_likely), top, self._judge.name
        )
        return replace(found, rows=found.rows if rows is None else rows, sources=(second.source,))

    def neighbours(
        self,
        a: Given,
        b: Given | None = None,
        *,
        top: int = NEIGHBOURS,
        min_confidence: float | None = None,
        min_score: float | None = None,
    ) -> Mappings:
        """For each trait of `a`, the most similar of `b`, or else the most similar other rows of `a`."""
        check_top(top)
        least, asked = self._least(min_confidence, min_score, 0), as_traits(a, "A")
        among = None if b is None else as_traits(b, "B")
        lists = [asked] if among is None else [asked, among.distinct()[0]]
        k = top + _CONSIDERED
        pairs = self._judge.pairs(lists, [(0, len(lists) - 1)], k, k, by_similarity=True)
        pairs = pairs.filter(pl.col("merit") >= least).with_columns(
            pl.col("b") - (0 if among is None else len(asked)),
            chosen=pl.col("a").is_first_distinct(),
            taken=False,
        )
        found = as_mappings(asked, lists[-1], pairs, top, self._judge.name)
        return found if among is None else replace(found, sources=(among.source,))

    def groups(
        self, a: Given, *, min_confidence: float | None = None, min_score: float | None = None
    ) -> pl.DataFrame:
        """For each row, its `group` of duplicates, from 1, with that group's size, name and verdict."""
        traits, rows = as_traits(a, "A").distinct()
        links = self._links([traits], [(0, 0)], min_confidence, min_score, ACCEPT_FROM)
        links = links.filter(IS_SAME | pl.col("relation").is_null(), pl.col("doubt").ne_missing(OTHER_WORD))
        groups = grouped(links, np.arange(len(traits)), _CONSIDERED)
        concepts = summary(links, groups, traits.frame["text"]).with_row_index("number", 1)
        table = pl.DataFrame({"group": groups[rows.to_numpy()]})
        return table.join(concepts, on="group", how="left", maintain_order="left").select(
            group="number",
            group_size=pl.when(pl.col("number").is_not_null()).then(pl.len().over("group")),
            group_name="concept",
            group_status="status",
            group_differences="differences",
        )

    def harmonise(
        self, cohorts: Sequence[Given], *, min_confidence: float | None = None, min_score: float | None = None
    ) -> pl.DataFrame:
        """A row for each concept, with at most one variable from each cohort. No variable is left out."""
        if len(cohorts) < 2:
            raise InputError("harmonising takes two cohorts or more")
        lists = [as_traits(cohort, f"cohort_{number}") for number, cohort in enumerate(cohorts, 1)]
        links = self._links(
            lists, list(combinations(range(len(lists)), 2)), min_confidence, min_score, LEAST_CONFIDENCE
        )
        groups = grouped(links, np.arange(len(lists)).repeat([len(each) for each in lists]), len(lists))
        return cohort_table(
            lists, groups, summary(links, groups, pl.concat(each.frame["text"] for each in lists))
        )

    def matrix(self, a: Given, b: Given | None = None) -> Floats:
        """The similarity of each trait of `a` to each of `b`, or of `a`. NaN where one is blank."""
        sides = [as_traits(side, "A").frame["text"] for side in ([a] if b is None else [a, b])]
        if (most := max(map(len, sides))) > MAX_MATRIX:
            raise InputError(f"{most:,} traits are past a matrix's limit of {MAX_MATRIX:,}")
        space, left, right = self._judge.space_of(sides[0], sides[-1])
        return space.matrix(left, right)

    def pairs(self, left: Texts, right: Texts) -> pl.DataFrame:
        """The `similarity` of each pair, or null where one is blank. With `via`, also their `ancestor`."""
        sides = as_texts(left), as_texts(right)
        if len(sides[0]) != len(sides[1]):
            raise InputError(
                f"there are {len(sides[0]):,} texts on the left but {len(sides[1]):,} on the right"
            )
        return self._judge.similarities(*sides)

    def heat_map(self, a: Given, b: Given | None = None) -> HeatMap:
        """The similarities of `matrix`, clustered. Its `write` draws it."""
        sides = [shown(as_traits(side, "the list")) for side in ([a] if b is None else [a, b])]
        texts = pl.concat(sides)
        return HeatMap.of(sides, self.matrix(texts), self._judge.topics(texts))

    def _links(
        self,
        lists: list[Traits],
        meetings: list[tuple[int, int]],
        min_confidence: float | None,
        min_score: float | None,
        default: float,
    ) -> pl.DataFrame:
        """The pairs that may be one concept, each once, strongest first."""
        if not self._judge.is_calibrated and min_score is None:
            raise InputError(f"{self._judge.name} only measures similarity; give a minimum score to group by")
        least = self._least(min_confidence, min_score, default)
        pairs = self._judge.pairs(lists, meetings, _CONSIDERED, 0).filter(
            pl.col("merit") >= least, ~pl.col("apart")
        )
        pairs = pairs.sort(-pl.col("merit"), ~pl.col("same_words"), maintain_order=True)
        return pairs.filter(
            pl.struct(low=pl.min_horizontal("a", "b"), high=pl.max_horizontal("a", "b")).is_first_distinct()
        )

    def _least(self, min_confidence: float | None, min_score: float | None, default: float) -> float:
        """A minimum of 0 lets even a negative score pass."""
        return minimum(self._judge.name, self._judge.is_calibrated, min_confidence, min_score, default) or -1


def compare(
    a: Given,
    b: Given | None = None,
    *,
    top: int | None = None,
    min_confidence: float | None = None,
    min_score: float | None = None,
    one_to_one: bool = False,
    via: Via | None = None,
    method: str = "default",
    model: File | None = None,
) -> Mappings:
    """Each trait's match in `b`, or without `b` its nearest neighbours. `Comparer` has the other forms."""
    comparer = Comparer(via=via, method=method, model=model)
    if b is not None:
        top = 1 if top is None else top
        return comparer.match(
            a, b, top=top, min_confidence=min_confidence, min_score=min_score, one_to_one=one_to_one
        )
    if one_to_one:
        raise InputError("one-to-one matching takes two lists")
    return comparer.neighbours(
        a, top=NEIGHBOURS if top is None else top, min_confidence=min_confidence, min_score=min_score
    )
