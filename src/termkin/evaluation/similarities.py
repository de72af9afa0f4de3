"""Files that give a number to pairs of texts: tables of pairs, matrices, and mappings."""

import warnings

import numpy as np
import polars as pl

from termkin.errors import InputError, TermkinWarning
from termkin.evaluation.inputs import Input
from termkin.evaluation.judging import loosely
from termkin.formats.mappings.lines import number
from termkin.formats.tables import find_column, require_column
from termkin.formats.tables.columns import list_columns
from termkin.formats.tables.reading import as_pairs
from termkin.ontology import Ontology

MAX_PAIRS = 5_000_000
_SIMILARITY = ("termkin_similarity", "similarity")
_RATING = ("score", "rating", "mean", "gold", "similarity", "relatedness")


def holds_similarities(file: Input) -> bool:
    """Whether a system's file is a matrix or has a `similarity` for each pair, rather than mappings."""
    if not find_column(file.table[:, 2:], _SIMILARITY):
        return _is_matrix(file.table) and not find_column(file.table, ("term_id", "concept_id"))
    try:
        return file.lines.is_empty()
    except InputError:
        return True


def read_similarities(file: Input, *, is_gold: bool = False) -> pl.DataFrame:
    """A `value` for pairs of texts, of which `first` sorts before `second`."""
    frame, column = file.table, file.id_column if is_gold else None
    if _is_matrix(frame):
        return _from_matrix(frame, file)
    frame = frame if column or frame.width < 3 else as_pairs(frame, str(file))
    rest = frame[:, 2:]
    if column:
        values = require_column(rest, column, file)
    elif not (values := find_column(rest, _RATING if is_gold else (*_SIMILARITY, "score")) or ""):
        if rest.width != 1:
            raise InputError(
                f"{file}: expected a matrix, or two columns of texts and then "
                f"'{'score' if is_gold else 'similarity'}'. {list_columns(frame)}"
            )
        values = rest.columns[0]
    first, second = _keys(frame[:, :2])
    pairs = _pairs(first, second, _numbers(frame[values]))
    if pairs.is_empty():
        raise InputError(f"{file}: the column {values!r} holds no numbers")
    if skipped := len(frame) - len(pairs):
        warnings.warn(
            f"{file}: skipped {skipped:,} of the rows, which lack a text or a number",
            TermkinWarning,
            stacklevel=2,
        )
    return pairs


def batet_similarities(file: Input, ontology: Ontology) -> pl.DataFrame:
    """The same for all pairs of a gold's texts, from the first term of each that the ontology has."""
    lines = file.lines.filter("chosen").drop_nulls("text")
    lines = lines.with_columns(term=ontology.current(ontology.positions(lines["id"])))
    lines = lines.filter(pl.col("term") >= 0).unique("text", keep="first", maintain_order=True)
    _check_size(len(lines) * (len(lines) - 1) // 2, file)
    rows, columns = np.triu_indices(len(lines), 1)
    terms, (texts,) = lines["term"].to_numpy(), _keys(lines.select("text"))
    values = pl.Series(ontology.hierarchy.batet(terms[rows], terms[columns]))
    return _pairs(texts.gather(rows), texts.gather(columns), values)


def _is_matrix(frame: pl.DataFrame) -> bool:
    """Texts down the first column, and after it only numbers: a square, or all from -1 to 1."""
    if frame.width < 3:
        return False
    cells = _numbers(pl.concat(frame[:20, 1:].get_columns()).drop_nulls())
    is_square = frame.width == len(frame) + 1
    return not cells.has_nulls() and len(cells) > 0 and (is_square or cells.is_between(-1, 1).all())


def _from_matrix(frame: pl.DataFrame, file: Input) -> pl.DataFrame:
    (texts,), (headers,) = _keys(frame[:, :1]), _keys(pl.DataFrame({"text": frame.columns[1:]}))
    _check_size(len(texts) * len(headers) // 2, file)
    if len(texts) == len(headers) and (texts == headers).sum() > len(texts) / 2:
        headers = texts  # A header that repeats has been numbered.
    columns, rows = np.divmod(np.arange(len(texts) * len(headers)), len(texts))
    values = _numbers(pl.concat(frame[:, 1:].get_columns()))
    pairs = _pairs(texts.gather(rows), headers.gather(columns), values)
    return averaged(pairs.filter(pl.col("first") != pl.col("second")))


def averaged(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.group_by("first", "second", maintain_order=True).mean()


def _numbers(cells: pl.Series) -> pl.Series:
    return cells.to_frame("cell").select(number("cell")).to_series()


def _keys(texts: pl.DataFrame) -> list[pl.Series]:
    return texts.select(loosely(pl.all())).get_columns()


def _pairs(first: pl.Series, second: pl.Series, values: pl.Series) -> pl.DataFrame:
    """Without regard to the order of a pair."""
    pairs = pl.DataFrame({"one": first, "other": second, "value": values}).drop_nulls()
    return pairs.select(
        first=pl.min_horizontal("one", "other"), second=pl.max_horizontal("one", "other"), value="value"
    )


def _check_size(pairs: int, file: Input) -> None:
    if pairs > MAX_PAIRS:
        raise InputError(f"{file}: {pairs:,} pairs are past the limit of {MAX_PAIRS:,}")
