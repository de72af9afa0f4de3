"""Files that give a number to pairs of texts: tables of pairs, matrices, and mappings."""

import warnings
from pathlib import Path

import numpy as np
import polars as pl

from termkin.errors import InputError, TermkinWarning
from termkin.formats.mappings import read_mappings
from termkin.formats.mappings.appended import answer_prefix
from termkin.formats.mappings.lines import number
from termkin.formats.tables import find_column, read_table, require_column
from termkin.formats.tables.columns import list_columns
from termkin.ontology import Ontology

MAX_PAIRS = 5_000_000
_SIMILARITY = ("termkin_similarity", "similarity")
_RATING = ("score", "rating", "mean", "gold", "similarity", "relatedness")


def holds_similarities(path: Path) -> bool:
    """Whether a system's file is a matrix or has a `similarity` for each pair, rather than mappings."""
    try:
        frame = read_table(path)
    except InputError:
        return False
    if answer_prefix(frame) is not None or find_column(frame, ("term_id", "object_id")):
        return False
    return _is_matrix(frame) or bool(find_column(frame[:, 2:], _SIMILARITY))


def read_similarities(path: Path, column: str | None = None, *, is_gold: bool = False) -> pl.DataFrame:
    """A `value` for pairs of texts, of which `first` sorts before `second`."""
    frame = read_table(path)
    if _is_matrix(frame):
        return _from_matrix(frame, path)
    rest = frame[:, 2:]
    if column:
        values = require_column(rest, column, path)
    elif not (values := find_column(rest, _RATING if is_gold else (*_SIMILARITY, "score")) or ""):
        if rest.width != 1:
            raise InputError(
                f"{path}: expected a matrix, or two columns of texts and then "
                f"'{'score' if is_gold else 'similarity'}'. {list_columns(frame)}"
            )
        values = rest.columns[0]
    pairs = _pairs(frame[:, 0], frame[:, 1], frame.select(number(values)).to_series())
    if pairs.is_empty():
        raise InputError(f"{path}: the column {values!r} holds no numbers")
    if skipped := len(frame) - len(pairs):
        warnings.warn(
            f"{path}: skipped {skipped:,} of the rows, which lack a text or a number",
            TermkinWarning,
            stacklevel=2,
        )
    return pairs


def batet_similarities(
    path: Path, ontology: Ontology, column: str | None, id_column: str | None
) -> pl.DataFrame:
    """The same for all pairs of a gold's texts, from the first term of each that the ontology has."""
    lines = read_mappings(path, column=column, id_column=id_column).filter("chosen").drop_nulls("text")
    lines = lines.with_columns(term=ontology.current(ontology.positions(lines["id"])))
    lines = lines.filter(pl.col("term") >= 0).unique("text", keep="first", maintain_order=True)
    _check_size(len(lines) * (len(lines) - 1) // 2, path)
    rows, columns = np.triu_indices(len(lines), 1)
    terms, texts = lines["term"].to_numpy(), lines["text"]
    values = pl.Series(ontology.hierarchy.batet(terms[rows], terms[columns]))
    return _pairs(texts.gather(rows), texts.gather(columns), values)


def _is_matrix(frame: pl.DataFrame) -> bool:
    """Texts down the first column, and after it only numbers: a square, or all from -1 to 1."""
    if frame.width < 3:
        return False
    cells = frame.head(20)[:, 1:].unpivot().drop_nulls().select(number("value")).to_series()
    is_square = frame.width == len(frame) + 1
    return not cells.has_nulls() and len(cells) > 0 and (is_square or cells.is_between(-1, 1).all())


def _from_matrix(frame: pl.DataFrame, path: Path) -> pl.DataFrame:
    texts, headers = frame[:, 0], pl.Series(frame.columns[1:])
    _check_size(len(texts) * len(headers) // 2, path)
    if len(texts) == len(headers) and (texts == headers).sum() > len(texts) / 2:
        headers = texts  # A header that repeats has been numbered.
    columns, rows = np.divmod(np.arange(len(texts) * len(headers)), len(texts))
    values = frame[:, 1:].unpivot().select(number("value")).to_series()
    pairs = _pairs(texts.gather(rows), headers.gather(columns), values)
    return averaged(pairs.filter(pl.col("first") != pl.col("second")))


def averaged(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.group_by("first", "second", maintain_order=True).mean()


def _pairs(first: pl.Series, second: pl.Series, values: pl.Series) -> pl.DataFrame:
    """Texts are compared without regard to case and spacing, and a pair without regard to its order."""
    sides = [
        side.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars() for side in (first, second)
    ]
    pairs = pl.DataFrame({"one": sides[0], "other": sides[1], "value": values}).drop_nulls()
    return pairs.filter(pl.col("value").is_finite()).select(
        first=pl.min_horizontal("one", "other"), second=pl.max_horizontal("one", "other"), value="value"
    )


def _check_size(pairs: int, path: Path) -> None:
    if pairs > MAX_PAIRS:
        raise InputError(f"{path}: {pairs:,} pairs are past the limit of {MAX_PAIRS:,}")
