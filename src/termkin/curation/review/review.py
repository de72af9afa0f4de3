"""A review: its database, the decisions made in it, and the suggestions that follow from them."""

import io
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import marked
from termkin.curation.review import database, importing
from termkin.curation.review.board import Board
from termkin.curation.review.edits import Edit, Seen, as_seen, check_conflicts, edited, signed
from termkin.curation.review.history import REDO, ROLES, UNDO, History, of_items
from termkin.curation.review.learning import Learner
from termkin.curation.review.listing import Listing
from termkin.curation.review.opening import database_of, sources_in
from termkin.curation.review.options import first_options, usable_terms
from termkin.curation.review.pace import Pace
from termkin.errors import InputError, TermkinWarning
from termkin.formats.files import File
from termkin.formats.mappings import check_output, write_mappings
from termkin.formats.mappings.omop import vocabularies_of
from termkin.formats.naming import releases_of
from termkin.formats.tables import require_column
from termkin.mapping.mapper import Mapper
from termkin.ontology import Ontology
from termkin.results import Mappings

SEARCHED_AHEAD = 2000
_SEARCHED_A_TURN, _SEARCHED_AT_ONCE = 400, 25


@dataclass(frozen=True)
class Outcome:
    """The items that an action `changed`, and how many more it `left` as they were."""

    kind: str
    changed: list[int]
    left: int


class Review:
    """Threads may share a review, and processes its database. Rows of the same text are one item.

    :param source: A file of mappings or of texts, or the database of an earlier review.
    :param mapper: Finds further candidates, in the ontology that the mappings are to.
    :param path: The database, which is made unless it is there. By default, beside `source`.
    :param code_column: The user's own codes. Rows that differ in them are separate items.
    :param subjects: The ontology of an alignment's subjects.
    """

    def __init__(
        self,
        source: File,
        mapper: Mapper,
        *,
        path: File | None = None,
        column: str | None = None,
        code_column: str | None = None,
        sheet: str | None = None,
        subjects: Ontology | None = None,
    ) -> None:
        self.mapper, self.ontology, self.subjects = mapper, mapper.ontology, subjects
        choices = {"sheet": sheet, "text_column": column, "code_column": code_column}
        self.path = database_of(Path(source), Path(path) if path else None, mapper, subjects, **choices)
        self._inputs, self._database = [Path(source), self.path], database.Database(self.path)
        self._changing, self._improving = RLock(), RLock()
        with self._database.transaction(write=False):
            names = ("source", "ontologies", "items", "rows", "candidates", "actions", "decisions")
            tables = {name: self._database.read(name) for name in names}
        stored = tables["source"].row(0, named=True)
        self.name: str = stored["name"]
        self.table, self.rows = pl.read_parquet(io.BytesIO(stored["own_columns"])), tables["rows"]["item"]
        self.column: str = stored["text_column"]
        self._code_column = (
            require_column(self.table, code_column, source) if code_column else stored["code_column"]
        )
        importing.check_ontology(tables["candidates"], self.ontology, source)
        self._sources, began = (sources_in(tables["ontologies"], side) for side in ("subject", "target"))
        if began != self.ontology.sources:
            then, now = map(releases_of, (began, self.ontology.sources))
            message = f"{self.path}: the review began with {then}, and goes on with {now}"
            warnings.warn(message, TermkinWarning, stacklevel=2)
        _, first, count = np.unique(self.rows.to_numpy(), return_index=True, return_counts=True)
        code = self.table[self._code_column].gather(first) if self._code_column else pl.col("subject_id")
        items = tables["items"].with_columns(first_row=first, rows=count, code=code)
        history = History(len(items), tables["actions"], tables["decisions"].cast({"role": ROLES}))
        self._candidates = self._with_terms(tables["candidates"])
        self._is_searched = marked(len(items), self._candidates.filter(origin="search")["item"].to_numpy())
        self._first = first_options(items, self._candidates, self.ontology)
        self.pace = Pace()
        self._learner, self._learned = Learner(items["text"], self.ontology, self.pace), 0
        self.board = Board(items, self._first, history)

    def _with_terms(self, candidates: pl.DataFrame) -> pl.DataFrame:
        return candidates.with_columns(term=usable_terms(candidates["id"], self.ontology))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def check_items(self, items: pl.Series) -> None:
        if not items.is_between(0, last := len(self.board.items) - 1).all():
            raise InputError(f"the items are numbered from 0 to {last}")

    def decide(
        self,
        edit: Edit,
        items: Iterable[int],
        reviewer: str,
        *,
        seen: Sequence[Seen] = (),
        listing: Listing | None = None,
        through: int = -1,
    ) -> Outcome:
        """Apply one edit to the items. It is on disk when this returns.

        Raises `ConflictError`, and changes nothing, if that would replace what the reviewer has not `seen`,
        unless they agree to replace what was done `through` that action. Items that they have not seen are
        left alone if they are no longer in the `listing` that they were selected from.
        """
        selected = pl.Series(items, dtype=pl.Int64).unique(maintain_order=True)
        asked, saw = len(selected), pl.Series([row.item for row in seen], dtype=pl.Int64)
        self.check_items(pl.concat([selected, saw]))
        with self._changing:
            with self._database.transaction(write=True):
                board = self._caught_up()
                history, shown = board.history, board.shown(selected)
                if listing and not (was_seen := selected.is_in(saw.implode())).all():
                    listed = listing.items(board, among=shown)
                    selected = selected.filter(was_seen | selected.is_in(listed.implode()))
                    shown = of_items(shown, selected, history.size)
                shown = as_seen(shown, seen)
                lines = edited(
                    edit, shown, history.of(selected), board.options, board.items["text"], self.ontology
                )
                changed = lines["item"].unique(maintain_order=True)
                if changed.is_empty():
                    return Outcome(edit.kind, [], asked)
                check_conflicts(changed, history, reviewer, seen, through)
                action = importing.new_action(history.last + 1, edit.kind, reviewer, self.ontology)
                lines = signed(lines, action)
                self._database.insert("actions", action)
                self._database.insert("decisions", lines)
            self._extend(action, lines)  # Only now, so that nobody sees what is not saved.
        return Outcome(edit.kind, changed.to_list(), asked - len(changed))

    def undo(self, reviewer: str) -> Outcome:
        """Take back the reviewer's latest action. What others have done to its items since then stays."""
        return self._turn(UNDO, reviewer)

    def redo(self, reviewer: str) -> Outcome:
        return self._turn(REDO, reviewer)

    def _turn(self, kind: str, reviewer: str) -> Outcome:
        with self._changing:
            with self._database.transaction(write=True):
                history = self._caught_up().history
                target = history.to_undo(reviewer) if kind == UNDO else history.to_redo(reviewer)
                if target is None:
                    raise InputError(f"there is nothing to {kind}")
                action = importing.new_action(history.last + 1, kind, reviewer, self.ontology, target)
                self._database.insert("actions", action)
            self._extend(action, history.lines.clear())
        items = history.lines.filter(action=target)["item"].unique(maintain_order=True)
        changed = items.filter(history.versions[items.to_numpy()] <= target)
        return Outcome(history.actions["kind"][target - 1], changed.to_list(), len(items) - len(changed))

    def _caught_up(self) -> Board:
        last = self.board.history.last
        if len(actions := self._database.read("actions", after=last)):
            self._extend(actions, self._database.read("decisions", after=last))
        return self.board

    def _extend(self, actions: pl.DataFrame, lines: pl.DataFrame) -> None:
        board = self.board
        self.board = replace(
            board, history=board.history.extended(actions, lines), revision=board.revision + 1
        )

    def refreshed(self) -> Board:
        """The board, with what other processes have done."""
        with self._changing, self._database.transaction(write=False):
            return self._caught_up()

    def learn(self) -> bool:
        """Bring the suggestions up to date with the decisions, and say whether they were behind."""
        with self._improving:
            history = self.refreshed().history
            if history.last == self._learned:
                return False
            options = self._learner.improved(self._first, history)
            with self._changing:
                self.board = replace(self.board, options=options, revision=self.board.revision + 1)
            self._learned = history.last
            return True

    def search_ahead(self) -> bool:
        """Find more candidates for some of the most doubtful items, and say whether any lacked them."""
        with self._improving:
            board = self.board
            ahead = pl.concat([Listing("rejected").items(board), Listing().items(board)]).head(SEARCHED_AHEAD)
            batch = ahead.filter(~self._is_searched[ahead]).unique(maintain_order=True).head(_SEARCHED_A_TURN)
            if batch.is_empty():
                return False
            items = board.items[batch]
            parts = (items[part] for part in self.pace.slices(len(items), _SEARCHED_AT_ONCE))
            found = pl.concat(
                importing.as_candidates(importing.search(self.mapper, part)[1]) for part in parts
            )
            self.pace.give_way()
            with self._database.transaction(write=True):
                self._database.insert("candidates", found)
            self._is_searched[batch] = True
            candidates = [of_items(self._candidates, batch, len(board.items)), self._with_terms(found)]
            renewed = first_options(items, pl.concat(candidates), self.ontology)
            self.pace.give_way()
            others = self._first.filter(~pl.col("item").is_in(batch.implode()))
            self._first, self._learned = pl.concat([others, renewed]).sort("item", maintain_order=True), -1
            return self.learn()

    def mappings(self) -> Mappings:
        """The decisions, and the latest suggestions for the rest."""
        self.learn()
        return self.board.mappings(self.rows, self.ontology, self._sources)

    def export(
        self, output: File | None, format: str | None = None, *, source_vocabulary: str = "termkin"
    ) -> None:
        """Write `mappings`, as `termkin map` would, with the user's own columns."""
        output = None if output is None else Path(output)
        check_output(output, [*self._inputs, self.path.with_name(self.name)], format, rows=len(self.rows))
        mappings = self.mappings()
        write_mappings(
            mappings,
            output,
            table=self.table,
            format=format,
            code_column=self._code_column,
            source_vocabulary=source_vocabulary,
            vocabularies=vocabularies_of(mappings, self.ontology),
        )
