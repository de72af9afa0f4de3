"""All that reviewers have done, and what stands of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from termkin.arrays import Ints, marked

IMPORT, UNDO, REDO = "import", "undo", "redo"
ROLES = pl.Enum(["open", "comment", "rejected", "none", "term"])
"""What a line of `decisions` says. An item's state is its strongest, the last here."""

LINE_SCHEMA = pl.Schema(
    {"item": pl.Int64(), "role": ROLES}
    | dict.fromkeys(["id", "label", "relation", "comment", "reviewer", "date"], pl.String())
)
STATES = ("open", "open", "rejected", "none fits", "approved")
_NO_LINES = pl.DataFrame(schema=LINE_SCHEMA)
_NONE = STATES.index("none fits")


def as_lines(*parts: pl.DataFrame) -> pl.DataFrame:
    """The parts together in `LINE_SCHEMA`, with nulls in the columns that they lack."""
    typed = (
        pl.DataFrame([cells.cast(LINE_SCHEMA[cells.name]) for cells in part if cells.name in LINE_SCHEMA])
        for part in parts
    )
    return pl.concat([_NO_LINES, *typed], how="diagonal")


def of_items(table: pl.DataFrame, items: pl.Series, size: int) -> pl.DataFrame:
    """The rows about these of `size` items. It takes a fraction of the time of `is_in`."""
    return table[np.flatnonzero(marked(size, items.to_numpy())[table["item"].to_numpy()])]


@dataclass(frozen=True, eq=False)
class History:
    """The tables `actions` and `decisions` of a review of `size` items, as they were at one moment."""

    size: int
    actions: pl.DataFrame
    lines: pl.DataFrame

    def extended(self, actions: pl.DataFrame, lines: pl.DataFrame) -> "History":
        actions = pl.concat([self.actions, actions], rechunk=True)
        lines = lines[self.lines.columns].cast({"role": ROLES})
        return History(self.size, actions, pl.concat([self.lines, lines], rechunk=True))

    @property
    def last(self) -> int:
        """Actions are numbered from 1."""
        return len(self.actions)

    @cached_property
    def undone(self) -> pl.DataFrame:
        """The undos that are in force, oldest first."""
        turns = self.actions.drop_nulls("target")
        return turns.filter(pl.col("target").is_last_distinct(), kind=UNDO)

    @cached_property
    def versions(self) -> Ints:
        """For each item, the action that stands, or 0."""
        actions, versions = self.lines["action"].to_numpy(), np.zeros(self.size, np.int64)
        is_live = np.ones(self.last + 1, bool)
        is_live[self.undone["target"].to_numpy()] = False
        np.maximum.at(versions, self.lines["item"].to_numpy(), actions * is_live[actions])
        return versions

    @cached_property
    def current(self) -> pl.DataFrame:
        """The lines that stand."""
        stands = self.versions[self.lines["item"].to_numpy()] == self.lines["action"].to_numpy()
        return self.lines.filter(stands)

    @cached_property
    def states(self) -> Ints:
        """For each item, a position in `STATES`."""
        states = np.zeros(self.size, np.uint8)
        np.maximum.at(states, self.current["item"].to_numpy(), self.current["role"].to_physical().to_numpy())
        return states

    @cached_property
    def is_decided(self) -> np.typing.NDArray[np.bool_]:
        return self.states >= _NONE

    def of(self, items: pl.Series) -> pl.DataFrame:
        return of_items(self.current, items, self.size)

    def authors(self, items: Ints) -> pl.Series:
        """Who last changed each item, or null."""
        nobody = pl.Series([None], dtype=pl.String)
        return pl.concat([nobody, self.actions["reviewer"]]).gather(self.versions[items])

    def to_undo(self, reviewer: str) -> int | None:
        edits = self._edits(reviewer)
        return _latest(edits.filter(~edits.is_in(self.undone["target"].implode())))

    def to_redo(self, reviewer: str) -> int | None:
        since = _latest(self._edits(reviewer)) or 0
        return _latest(self.undone.filter(pl.col("action") > since, reviewer=reviewer)["target"])

    def _edits(self, reviewer: str) -> pl.Series:
        is_edit = pl.col("target").is_null() & (pl.col("kind") != IMPORT)
        return self.actions.filter(is_edit, reviewer=reviewer)["action"]


def _latest(actions: pl.Series) -> int | None:
    return actions[-1] if len(actions) else None
