"""A decided text lends its terms to the texts near it, and all but settles one that is nearly the same."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.curation.review.pace import Pace
from termkin.encoders.models import SHIPPED, Model
from termkin.encoders.static import StaticEncoder
from termkin.parallel import slices
from termkin.retrieval.searches import KNOWN
from termkin.retrieval.vectors import Vectors

_TEXTS_AT_ONCE, _LESSONS_AT_ONCE = 2048, 64
_NEIGHBOURS = 300
_NEAR, _SAME_RELATION, _SAME = 0.5, 0.9, 0.9999  # Cosines.
_BORROWED, _BORROWED_PRIOR = 3, 0.002
_PULL, _REACH, _OTHER_LEAD = 4, 0.01, 0.1


class Neighbours:
    def __init__(self, texts: pl.Series, pace: Pace) -> None:
        self._texts, self._pace = texts, pace
        self._near: dict[int, tuple[Ints, Floats]] = {}

    def with_votes(self, options: pl.DataFrame, lessons: pl.DataFrame, leads: Ints) -> pl.DataFrame:
        """Add the borrowed options, and `start`: the log odds of each against an unlisted term.

        `lessons` are decided lines with their `term`, and `leads` has each item's first term.
        """
        edges = self._edges(lessons["item"].unique().sort().to_list())
        items, teachers, cosines = (edges[name].to_numpy() for name in ("item", "lesson", "cosine"))
        # "Left hand" is nearly "right hand", but then the two were given different terms to begin with.
        weights = np.where((leads[items] == leads[teachers]) | (cosines > _SAME), 1, _OTHER_LEAD)
        edges = edges.with_columns(pull=_PULL * weights * np.exp((cosines - 1) / _REACH))
        said = lessons.select("term", "id", "label", "relation", "role", lesson="item")
        votes = edges.join(said, on="lesson", maintain_order="left_right")
        is_against = pl.col("role") == "rejected"
        pulls = votes.group_by("item", "term").agg(
            push=(pl.col("pull") * is_against).sum(), pull=(pl.col("pull") * ~is_against).sum()
        )
        cells = pl.concat(
            [options, self._borrowed(votes.filter(~is_against), options)], how="diagonal_relaxed"
        )
        self._pace.give_way()
        cells = cells.join(pulls, on=["item", "term"], how="left", maintain_order="left")
        pull, push = (pl.col(name).fill_null(0) for name in ("pull", "push"))
        unlisted = 1 - np.bincount(options["item"].to_numpy(), options["prior"].to_numpy())
        odds = (pl.col("prior") + pull) / (1 + push) ** 2 / unlisted[cells["item"].to_numpy()]
        self._pace.give_way()
        return cells.with_columns(start=odds.log()).sort("item", maintain_order=True)

    def _borrowed(self, votes: pl.DataFrame, options: pl.DataFrame) -> pl.DataFrame:
        new = (
            votes.join(options, on=["item", "term"], how="anti", maintain_order="left")
            .sort("cosine", descending=True, maintain_order=True)
            .unique(["item", "term"], keep="first", maintain_order=True)
            .filter(pl.int_range(pl.len()).over("item") < _BORROWED)
        )
        return new.select("item", "term", "id", "label", score="cosine").with_columns(
            relation=pl.when(new["cosine"] > _SAME_RELATION).then(new["relation"]),
            origin=pl.lit("borrowed"),
            matched_name=self._texts.gather(new["lesson"]),
            matched_scope=pl.lit(KNOWN),
            confidence=_BORROWED_PRIOR,
            prior=_BORROWED_PRIOR,
            lead=1.0,
        )

    def _edges(self, lessons: list[int]) -> pl.DataFrame:
        """Each `lesson` with the other items whose texts are near its own."""
        new = np.array([lesson for lesson in lessons if lesson not in self._near], np.int64)
        for part in slices(len(new), _LESSONS_AT_ONCE):
            asked = self._vectors[new[part]]
            blocks = [asked.cosines(self._vectors[block]) for block in self._blocks()]
            for lesson, cosines in zip(new[part].tolist(), np.hstack(blocks), strict=True):
                cosines[lesson] = 0
                near = np.flatnonzero(cosines > _NEAR)
                near = near[np.argsort(-cosines[near], kind="stable")[:_NEIGHBOURS]]
                self._near[lesson] = near, cosines[near].astype(np.float64).clip(max=1)
        items, cosines = zip(*map(self._near.__getitem__, lessons), strict=True)
        owners = np.repeat(lessons, list(map(len, items)))
        return pl.DataFrame(
            {"lesson": owners, "item": np.concatenate(items), "cosine": np.concatenate(cosines)}
        )

    @cached_property
    def _vectors(self) -> Vectors:
        encoder = StaticEncoder(Model.open(SHIPPED / "static"))
        return Vectors.joined([Vectors.of(encoder.encode(self._texts[block])) for block in self._blocks()])

    def _blocks(self) -> Iterator[slice]:
        return self._pace.slices(len(self._texts), _TEXTS_AT_ONCE)
