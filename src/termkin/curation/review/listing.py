"""Which items a reviewer sees, and in what order."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from termkin.curation.review.board import Board
from termkin.results import Status

_WORDS = 12


@dataclass(frozen=True)
class Listing:
    """`status` and `least_confidence` are about suggestions, so they leave out all that is decided.

    Each of the `words` must be in the text, the code, or the term's label or id.
    """

    state: Literal["open", "approved", "none fits", "rejected", "commented", "all"] = "open"
    status: Status | None = None
    least_confidence: float = 0
    words: str = ""
    order: Literal["doubt", "confidence", "file", "text", "term"] = "doubt"

    def items(self, board: Board, among: pl.DataFrame | None = None) -> pl.Series:
        """`among` is what the board has `shown` of some items, to choose from only those."""
        rows = board.summary if among is None else board.summary_of(among)
        is_open = pl.col("state").is_in(["open", "rejected"])
        commented = board.history.current.filter(role="comment")["item"]
        states = {
            "open": is_open,
            "commented": pl.col("item").is_in(commented.implode()),
            "all": pl.lit(True),
        }
        rows = rows.filter(states.get(self.state, pl.col("state") == self.state))
        if self.status:
            rows = rows.filter(is_open, status=str(self.status))
        if self.least_confidence:
            rows = rows.filter(is_open, pl.col("confidence").round(2) >= self.least_confidence)
        if words := self.words.lower().split()[:_WORDS]:
            said = pl.concat_str("text", "code", "label", "id", separator=" ", ignore_nulls=True)
            rows = rows.with_columns(said=said.str.to_lowercase())
            rows = rows.filter(pl.col("said").str.contains(word, literal=True) for word in words)
        # Until an item's candidates are searched, a file without confidences has only its scores.
        belief = pl.coalesce("confidence", "score", 0.5)
        keys = {
            "doubt": belief + 2 * ~is_open,
            "confidence": 2 * ~is_open - belief,
            "file": pl.col("item"),
            "text": pl.col("text").str.to_lowercase(),
            "term": pl.col("label").str.to_lowercase(),
        }
        ordered = rows.select("item", key=keys[self.order]).sort("key", nulls_last=True, maintain_order=True)
        return ordered["item"]
