"""Plain tables with a column of texts and a column that holds one term id or several."""

import logging
import re
import warnings

import polars as pl

from termkin.errors import InputError, TermkinWarning
from termkin.formats.files import counted
from termkin.formats.mappings.file import MappingFile
from termkin.formats.mappings.lines import complete, pick, unmigrated, word
from termkin.formats.mappings.sssom import NO_TERM
from termkin.formats.tables import find_column, require_column
from termkin.formats.tables.columns import column_key, list_columns
from termkin.formats.tables.reading import text_column
from termkin.results import Status

log = logging.getLogger("termkin")

_ID_NAMES = (
    "gold_ids",
    "gold_id",
    "gold",
    "term_id",
    "term_ids",
    "object_id",
    "mapped_term_uri",
    "mapped_trait_uri",
    "concept_id",
)
_ID = r"(https?://\S+[_/#]\w*\d|[A-Za-z]+:\w*\d\S*|[A-Za-z]+_C?\d{3,}|C\d{7})"
_NONE_FITS = ["none", "0", Status.NONE.value, "notermfound", NO_TERM.lower()]
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "-", "?"]


class IdColumnError(InputError):
    """No one column holds term ids, so it may be texts that have yet to be mapped."""


def read_gold(frame: pl.DataFrame, column: str | None, id_column: str | None, name: str) -> MappingFile:
    ids = require_column(frame, id_column, name) if id_column else _id_column(unmigrated(frame), name)
    stem = re.sub(r"(ids?|[ui]ris?|curies?)$", "", column_key(ids))
    labels = find_column(frame, [f"{stem}label", f"{stem}labels", f"{stem}name"]) if stem else None
    relations = find_column(frame, ("mapping_type", "relation", "predicate_id", "predicate"))
    others = frame if column else unmigrated(frame).drop(filter(None, (ids, labels, relations)), strict=False)
    if not others.width:
        raise InputError(f"{name}: there is no column of texts. {list_columns(frame)}")
    column = text_column(others, column, name)
    lines = pick(
        frame,
        text=column,
        id=ids,
        label=labels or (),
        relation=relations or (),
        confidence="confidence",
        score="score",
    ).with_row_index("row")
    usable = lines.filter(pl.col("text").is_not_null(), ~word("id").is_in(_MISSING))
    if skipped := len(lines) - len(usable):
        message = f"{name}: skipped {counted(skipped, 'row')} without a text or an id"
        warnings.warn(message, TermkinWarning, stacklevel=2)

    cell = pl.col("id").str.strip_chars()
    spaced = (
        pl.when(cell.str.contains(rf"^{_ID}(\s+{_ID})+$"))
        .then(cell.str.replace_all(r"\s+", "|"))
        .otherwise(cell)
    )
    id_lists, label_lists = pl.col("id"), pl.col("label").str.extract_all(r"[^|]+")
    several = id_lists.list.len() > 1
    lines = usable.with_columns(spaced.str.extract_all(r"[^|,;\s][^|,;\n]*").alias("id")).with_columns(
        place=pl.int_ranges(id_lists.list.len()),
        labels=pl.when(several & (label_lists.list.len() == id_lists.list.len())).then(label_lists),
        label=pl.when(~several).then("label"),
    )
    own_label = pl.col("labels").list.get("place", null_on_oob=True).str.strip_chars()
    lines = lines.explode("id", "place").with_columns(
        id=pl.when(~word("id").is_in(_NONE_FITS)).then(cell), label=pl.coalesce("label", own_label)
    )
    lines = lines.unique(["row", "id"], keep="first", maintain_order=True)
    return MappingFile(complete(lines), frame, column, is_plain=True)


def _id_column(frame: pl.DataFrame, name: str) -> str:
    found = find_column(frame, _ID_NAMES)
    if not found:
        sample = (cells.drop_nulls().head(500) for cells in frame)
        likely = [
            cells.name for cells in sample if 2 * cells.str.contains(rf"^\s*{_ID}").sum() >= len(cells) > 0
        ]
        named = [column for column in likely if re.search(r"(ids?|[ui]ris?|curies?)$", column_key(column))]
        if len(named or likely) != 1:
            raise IdColumnError(f"{name}: cannot tell which column holds the term ids. {list_columns(frame)}")
        found = (named or likely)[0]
    log.info("%s: reading the term ids in the column %r", name, found)
    return found
