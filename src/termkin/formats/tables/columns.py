"""Finding columns by name, and telling which one holds the texts."""

import re
from collections.abc import Iterable

import polars as pl

from termkin.errors import InputError

# What the column of texts tends to be called, most telling first.
_TEXT_NAMES = (
    r"(reported|disease/?)?(trait|phenotype)s?(name|label|description)?|texts?|(zooma)?query|queries"
    r"|source(term|name|codedescription)|subjectlabel|fieldlabel",
    r"(term|label|name|description|title|disease|condition|outcome|question|mention|string)s?"
    r"|diagnos[ie]s|field|longname",
    r".+(name|label|description|text|title)",
)
_LIKELY_TEXTS = re.compile("|".join(_TEXT_NAMES[:2]))
_IGNORED = re.compile(r"[\s_.#-]")
_MAX_LISTED = 50


class ColumnError(InputError):
    """The user must say which of the table's `columns` is meant."""

    def __init__(self, problem: str, frame: pl.DataFrame) -> None:
        super().__init__(f"{problem}. {list_columns(frame)}")
        self.columns = frame.columns


def column_key(name: str) -> str:
    """Equal for names that differ only in letter case, spaces, underscores, dots and hyphens."""
    return _IGNORED.sub("", name).casefold() or name


def is_heading(cell: str, expected: Iterable[str] = ()) -> bool:
    """Whether the cell is one of the expected column names, or a very common one."""
    return may_name_texts(cell, expected) or column_key(cell) in ("id", "code", "variable")


def may_name_texts(cell: str, expected: Iterable[str]) -> bool:
    key = column_key(cell)
    return bool(_LIKELY_TEXTS.fullmatch(key)) or key in map(column_key, expected)


def surely_names_texts(cell: str) -> bool:
    return bool(re.fullmatch(_TEXT_NAMES[0], column_key(cell)))


def find_column(frame: pl.DataFrame, names: str | Iterable[str]) -> str | None:
    """The column with the first of `names` that the table has, however it is spelled."""
    spellings = {column_key(column): column for column in reversed(frame.columns)}
    for name in [names] if isinstance(names, str) else names:
        if found := name if name in frame.columns else spellings.get(column_key(name)):
            return found
    return None


def require_column(frame: pl.DataFrame, name: str, source: object) -> str:
    """The column that the user named, or an error that lists the columns of the file `source`."""
    if found := find_column(frame, name):
        return found
    raise ColumnError(f"{source}: there is no column {name!r}", frame)


def list_columns(frame: pl.DataFrame) -> str:
    listed = ", ".join(repr(column[:60]) for column in frame.columns[:_MAX_LISTED])
    return f"The columns are {listed}{', ...' if frame.width > _MAX_LISTED else ''}"


def obvious_text_column(frame: pl.DataFrame) -> str | None:
    """The column of texts, if its name or its content leaves no doubt."""
    if frame.width == 1:
        return frame.columns[0]
    sample = frame.gather_every(len(frame) // 500 + 1)
    wordy = [cells.name for cells in sample if _holds_words(cells)]
    for pattern in _TEXT_NAMES:
        if named := [column for column in wordy if re.fullmatch(pattern, column_key(column))]:
            return named[0] if len(named) == 1 else None
    if len(named := list(filter(surely_names_texts, frame.columns))) == 1:
        return named[0]
    # Digits in the first row suggest that it is data and not a header.
    return wordy[0] if len(wordy) == 1 and not re.search(r"(?<!column_)\d", "".join(frame.columns)) else None


def _holds_words(cells: pl.Series) -> bool:
    """False for numbers, addresses and codes such as `I9_HYPTENS`."""
    cells = cells.drop_nulls().str.strip_chars()
    words = cells.str.contains(r"\p{L}{3}") & ~cells.str.contains(r"^\S*[\d_:]\S*$")
    return 2 * words.sum() >= len(cells) > 0


def distinct_names(names: Iterable[str]) -> list[str]:
    """Name blank headers by position, and number the repeats without taking another column's name."""
    names = [name.strip() for name in names]
    taken, seen, result = {name.casefold() for name in names}, dict[str, int](), []
    for position, name in enumerate(names, 1):
        stem = unique = name or f"column_{position}"
        key = stem.casefold()
        is_pattern = name.startswith("^") and name.endswith("$")  # To Polars, which could not select it.
        if key in seen or is_pattern or (not name and key in taken):
            while unique.casefold() in taken:
                seen[key] = seen.get(key, 1) + 1
                unique = f"{stem}_{seen[key]}"
        seen.setdefault(key, 1)
        taken.add(unique.casefold())
        result.append(unique)
    return result
