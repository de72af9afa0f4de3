"""A list of traits, or a data dictionary."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import polars as pl

from termkin.errors import InputError
from termkin.formats.files import File, name_of, read_bytes
from termkin.formats.tables import find_column, read_table, require_column
from termkin.formats.tables.columns import list_columns
from termkin.formats.tables.reading import as_pairs, parse_table, text_column
from termkin.mapping.mapper import as_texts
from termkin.ontology import Ontology, Scope, Source
from termkin.storage import digest

log = logging.getLogger("termkin")

DESCRIBED = ("text", "context", "unit", "coding")
_USUAL = {
    "id": "id|code|variable|variable name|variable / field name|varname|field id|identifier|name",
    "unit": "unit|units|unit of measure|units of measure|measurement unit",
    "coding": "Choices, Calculations, OR Slider Labels|choices|coding|codings|answers|values|value labels"
    "|categories",
}
_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|txt|xlsx|parquet|jsonl)(\.gz)?$", re.IGNORECASE)

Texts = Iterable[str | None]


@dataclass(frozen=True, eq=False)
class Traits:
    """`frame` has each row's `id`, `text`, `context`, `unit` and `coding`, and `table` is the user's own."""

    name: str
    frame: pl.DataFrame
    table: pl.DataFrame
    id_column: str | None = None

    @classmethod
    def of(
        cls,
        texts: Texts,
        *,
        name: str = "traits",
        ids: Texts | None = None,
        context: Texts | None = None,
        units: Texts | None = None,
        codings: Texts | None = None,
    ) -> Self:
        """Without `ids`, a trait's id is its position, from 1. A coding is such as "1=Yes; 2=No"."""
        table = as_texts(texts).to_frame("text")
        columns = {}
        for field, given in (("id", ids), ("context", context), ("unit", units), ("coding", codings)):
            columns[field] = as_texts([""] * len(table) if given is None else given).str.strip_chars()
            if len(columns[field]) != len(table):
                raise InputError(f"there are {len(table):,} texts but {len(columns[field]):,} {field}s")
        position = pl.int_range(1, pl.len() + 1).cast(pl.String)
        frame = table.with_columns(**columns).with_columns(pl.col("id").replace("", None).fill_null(position))
        return cls(name, frame, table)

    @classmethod
    def read(cls, source: File, *, column: str | None = None, context: Sequence[str] = ()) -> "Traits":
        """From a table or a plain list. Columns of ids, units and codings are found by their usual names."""
        return read_lists([source], {"text": [column] if column else [], "context": context})[0]

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def source(self) -> Source:
        return Source(self.name, digest(self.frame.select("id", "text").write_csv())[:12])

    def as_ontology(self) -> Ontology:
        """With a term for each trait, so that matches to this list can be reviewed."""
        named = self.frame.filter(pl.col("text").str.contains(r"\S"))
        ontology = Ontology.from_frames(named.select("id", "text", scope=pl.lit(Scope.LABEL.value)))
        return replace(ontology, sources=(self.source,))

    def distinct(self) -> tuple["Traits", pl.Series]:
        """The first of each set of rows that say the same, and which of those stands for each row."""
        firsts = self.frame.unique(DESCRIBED, keep="first", maintain_order=True)
        numbered = firsts.select(DESCRIBED).with_row_index("answer")
        rows = self.frame.join(numbered, DESCRIBED, maintain_order="left")["answer"]
        return replace(self, frame=firsts), rows


Given = Traits | File | Texts


def as_traits(given: Given, name: str) -> Traits:
    """A string is one text, unless it ends as a table's name does."""
    if isinstance(given, PathLike) or (isinstance(given, str) and _TABLE_SUFFIX.search(given)):
        return Traits.read(given)
    return given if isinstance(given, Traits) else Traits.of(given, name=name)


def read_lists(
    sources: Sequence[File], columns: Mapping[str, Sequence[str]], sheet: str | None = None
) -> list[Traits]:
    """`columns` names the columns of `text`, `id`, `context`, `unit` and `coding`, for all the files at once.

    A file takes those names that it has, and its own first where there is one for each file.
    """
    names = [name_of(source) for source in sources]
    workbooks = [name for name in names if ".xls" in name.lower()] or names
    tables = [
        parse_table(read_bytes(source), name, sheet=own_sheet, expected=columns["text"], lists=True)
        for source, name in zip(sources, names, strict=True)
        for own_sheet in [sheet if name in workbooks else None]
    ]
    for asked in (name for listed in columns.values() for name in listed):
        if not any(find_column(table, asked) for table in tables):
            require_column(tables[0], asked, names[0])
    lists = []
    for place, (name, table) in enumerate(zip(names, tables, strict=True)):
        own = {
            field: [listed[place], *listed] if len(listed) == len(sources) else list(listed)
            for field, listed in columns.items()
        }
        lists.append(_from_table(table, own, name))
    return lists


def read_pairs(
    source: Path, columns: Sequence[str], sheet: str | None
) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    """A table and the two sides of its pairs, which are the named `columns` or else the first two."""
    table, name = read_table(source, sheet=sheet, expected=columns), name_of(source)
    sides = [require_column(table, column, name) for column in columns] or table.columns[:2]
    if len(sides) != 2:
        raise InputError(f"{name}: pairs take two columns of texts. {list_columns(table)}")
    if not columns:
        table = as_pairs(table, name)
        sides = table.columns[:2]
    if table.is_empty():
        raise InputError(f"{name}: there are no rows below the header")
    if wordless := [side for side in sides if not table[side].str.contains(r"\p{L}").any()]:
        raise InputError(
            f"{name}: the column {wordless[0]!r} holds no texts; name the two that do with --column"
        )
    return table, table[sides[0]], table[sides[1]]


def _from_table(table: pl.DataFrame, columns: dict[str, list[str]], name: str) -> Traits:
    if table.is_empty():
        raise InputError(f"{name}: there are no rows below the header")
    texts = table[find_column(table, columns["text"]) or text_column(table, None, name, quiet=True)]
    rest, found = table.drop(texts.name), {}
    for field, usual in _USUAL.items():
        likely = (rest[column] for each in usual.split("|") if (column := find_column(rest, each)))
        if asked := find_column(table, columns.get(field, ())):
            found[field] = table[asked]
        elif fitting := [cells for cells in likely if field != "id" or _identifies(cells, texts)]:
            found[field] = fitting[0]
    if table.width > 1:
        read = ", ".join(f"{field}s in {cells.name!r}" for field, cells in ({"text": texts} | found).items())
        log.info("%s: reading the %s", name, read)
    named = dict.fromkeys(filter(None, (find_column(table, each) for each in columns["context"])))
    described = [each for each in named if each not in [cells.name for cells in found.values()]]
    context = pl.concat_str(described, separator=". ", ignore_nulls=True) if described else None
    try:
        traits = Traits.of(
            texts,
            name=Path(name).name.partition(".")[0] or Path(name).name,
            ids=found.get("id"),
            context=None if context is None else table.select(context).to_series(),
            units=found.get("unit"),
            codings=found.get("coding"),
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return replace(traits, table=table, id_column=found["id"].name if "id" in found else None)


def _identifies(cells: pl.Series, texts: pl.Series) -> bool:
    ids = cells.filter(texts.is_not_null()).str.strip_chars()
    return not ids.has_nulls() and ids.is_unique().all()
