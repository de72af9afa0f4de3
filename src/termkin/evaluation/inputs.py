"""A system's answers or a gold, whichever task they turn out to be for."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from termkin.errors import InputError
from termkin.formats.candidates import CANDIDATES
from termkin.formats.files import File, name_of
from termkin.formats.mappings.file import Original
from termkin.formats.mappings.reading import mappings_in, read_original
from termkin.formats.tables import find_column
from termkin.formats.tables.columns import ColumnError
from termkin.results import Mappings


@dataclass(frozen=True, eq=False)
class Input:
    """A file is read once, so it may be a pipe. `column` has its texts, and `id_column` its ids or scores."""

    given: Mappings | File
    column: str | None = None
    id_column: str | None = None

    @staticmethod
    def of(given: "Answers", column: str | None = None, id_column: str | None = None) -> "Input":
        return given if isinstance(given, Input) else Input(given, column, id_column)

    def __str__(self) -> str:
        return self.given.method if isinstance(self.given, Mappings) else name_of(self.given)

    @property
    def table(self) -> pl.DataFrame:
        """Without columns, unless it is a file of a table."""
        frame = None if isinstance(self.given, Mappings) else self._original.frame
        return pl.DataFrame() if frame is None else frame

    @property
    def has_candidates(self) -> bool:
        return bool(find_column(self.table, CANDIDATES))

    @cached_property
    def lines(self) -> pl.DataFrame:
        """Each row's terms, best first, as `read_mappings` gives them. A null id says that none fits."""
        if isinstance(self.given, Mappings):
            lines = self.given.to_polars().with_columns(rejected=False)
            unanswered = lines.filter(~pl.col("chosen").fill_null(False), pl.col("row").is_first_distinct())
            none = unanswered.select("row", "text", "status", "rejected", pl.col("^subject_.*$"), chosen=True)
            return pl.concat([none, lines.drop_nulls("id")], how="diagonal").sort("row", maintain_order=True)
        try:
            file = mappings_in(self._original, self.column, self.id_column)
        except ColumnError as error:
            # All systems are given the same names, which one in a mapping format has no need of.
            try:
                file = mappings_in(self._original, None, None)
            except InputError:
                raise error from None
            if file.is_plain:
                raise
        return file.lines.sort("row", "rank", maintain_order=True)

    @cached_property
    def _original(self) -> Original:
        assert not isinstance(self.given, Mappings)
        return read_original(self.given, [self.column, self.id_column])


Answers = Input | Mappings | File
