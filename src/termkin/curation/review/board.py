"""A review as it stands at one moment, and as `Mappings`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from termkin.curation.review.history import STATES, History, of_items
from termkin.curation.review.importing import SUBJECT_COLUMNS
from termkin.curation.review.options import NEXT_BEST, NONE_FITS, suggested
from termkin.formats.mappings.file import described
from termkin.ontology import Ontology, Source
from termkin.results import (
    ANSWER_SCHEMA,
    DECISION_SCHEMA,
    MATCH_SCHEMA,
    SUBJECT_SCHEMA,
    Mappings,
    Status,
)

_OF_A_PAIR = ("matched_name", "matched_scope", "score", "span_start", "span_end", "differences", "ancestor")
_APPROVED, _NONE, _REJECTED = "approved in review", "none fits, by review", "rejected in review"


@dataclass(frozen=True, eq=False)
class Board:
    """It never changes, so any thread may read it. A later board has a higher `revision`."""

    items: pl.DataFrame
    options: pl.DataFrame
    history: History
    revision: int = 0

    def shown(self, items: pl.Series | None = None) -> pl.DataFrame:
        """A line for each term of an item's decision, or else of its suggestion, `NONE_FITS` included."""
        options = self.options if items is None else of_items(self.options, items, len(self.items))
        lines = self.history.current if items is None else self.history.of(items)
        options = options.filter(~self.history.is_decided[options["item"].to_numpy()])
        is_term = pl.col("role") == "term"
        decided = lines.filter(is_term | (pl.col("role") == "none")).select(
            "item",
            pl.col("id").fill_null(NONE_FITS),
            "label",
            "relation",
            "reviewer",
            "date",
            confidence=1.0,
            status=pl.when(is_term).then(pl.lit(Status.ACCEPT.value)).otherwise(pl.lit(Status.NONE.value)),
            reason=pl.when(is_term).then(pl.lit(_APPROVED)).otherwise(pl.lit(_NONE)),
        )
        return pl.concat([suggested(options, self.items, lines), decided], how="diagonal")

    @cached_property
    def summary(self) -> pl.DataFrame:
        return self.summary_of(self.shown())

    def summary_of(self, shown: pl.DataFrame) -> pl.DataFrame:
        """A row for each item that is `shown`, in the file's order, with its least likely term."""
        places = np.full(len(self.items), -1)
        falling = np.argsort(-shown["confidence"].fill_null(0).to_numpy(), kind="stable")
        np.maximum.at(places, shown["item"].to_numpy()[falling], np.arange(len(falling)))
        found = np.flatnonzero(places >= 0)
        weakest = shown.select("id", "label", "status", "confidence", "score")[falling[places[found]]]
        states = pl.Series("state", STATES).gather(self.history.states[found])
        return self.items.select("item", "text", "code")[found].with_columns(states).hstack(weakest)

    def counts(self) -> dict[str, int]:
        """How many items are in each state. One that has only rejections is also open."""
        _, _, rejected, none, approved = np.bincount(self.history.states, minlength=len(STATES)).tolist()
        return {
            "open": len(self.items) - none - approved,
            "rejected": rejected,
            "none fits": none,
            "approved": approved,
            "commented": int((self.history.current["role"] == "comment").sum()),
            "all": len(self.items),
        }

    def statuses(self) -> dict[str, int]:
        """How many of the open items have a suggestion of each status."""
        statuses = self.summary["status"].filter(~self.history.is_decided)
        return {status.value: int((statuses == status.value).sum()) for status in Status}

    def mappings(self, rows: pl.Series, ontology: Ontology, subjects: tuple[Source, ...]) -> Mappings:
        """A decided item has its terms alone. An open one has its suggestion, and the file's candidates."""
        shown, lines, pair = self.shown(), self.history.current, ["item", "id"]
        rejected = lines.filter(role="rejected")
        # To reject a term is not to ask for the next best, which some formats could not mark as a guess.
        is_unasked = pl.col("reason") == NEXT_BEST
        shown = shown.with_columns(
            id=pl.when(is_unasked).then(pl.lit(NONE_FITS)).otherwise("id"),
            reason=pl.when(is_unasked).then(pl.lit(_REJECTED)).otherwise("reason"),
        )
        chosen = shown.drop(_OF_A_PAIR).join(
            self.options.select(*pair, *_OF_A_PAIR), on=pair, how="left", maintain_order="left"
        )
        others = self.options.filter(
            ~self.history.is_decided[self.options["item"].to_numpy()],
            pl.col("origin").is_in(["answer", "candidate"]),
        ).join(
            pl.concat([shown.select(pair), rejected.select(pair)]), on=pair, how="anti", maintain_order="left"
        )
        others = others.sort("merit", descending=True, maintain_order=True)
        parts = [
            chosen.with_columns(chosen=True, rejected=False),
            others.with_columns(chosen=False, rejected=False),
            rejected.drop("role").with_columns(chosen=False, rejected=True),
        ]
        matches = pl.concat(parts, how="diagonal").filter(pl.col("id") != NONE_FITS)
        matches = matches.with_columns(answer="item", iri=pl.lit(None, pl.String))
        matches = described(matches.sort("item", maintain_order=True), ontology).cast(MATCH_SCHEMA)
        remarks = [name for name in ("differences", "ancestor") if matches[name].count()]
        verdicts = shown.select("item", "status", "reason", "reviewer", "date").unique("item", keep="first")
        comments = lines.filter(role="comment").select("item", "comment")
        answers = self.items.select("item", "text")
        for part in (verdicts, comments):
            answers = answers.join(part, on="item", how="left", maintain_order="left")
        about = self.items.select(*SUBJECT_COLUMNS, subject_kind=pl.lit(None, pl.String), indirect=False)
        return Mappings(
            rows.cast(pl.UInt32),
            answers.select(*ANSWER_SCHEMA),
            matches.filter(~pl.col("rejected")).select(*MATCH_SCHEMA, *remarks),
            (*subjects, *ontology.sources),
            "review",
            about.select(*SUBJECT_SCHEMA) if about["subject_id"].count() else None,
            decisions=answers.select(*DECISION_SCHEMA),
            rejections=matches.filter("rejected").select(*MATCH_SCHEMA, *DECISION_SCHEMA),
        )
