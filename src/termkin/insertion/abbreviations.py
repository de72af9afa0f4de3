"""Acronyms and symbols, which no encoder can spell out: "SCKL2" is "Seckel syndrome 2"."""

from collections.abc import Callable

import numpy as np
import polars as pl
from polars import col

from termkin.arrays import Floats, places_within
from termkin.parallel import slices
from termkin.text.normalise import normalise

GOOD_FIT, SURE_FIT = 0.5, 0.75

_SYMBOL = r"^\s*(\p{L}?\p{Lu}[\w-]{0,4}\p{Lu}[\w-]{0,6})(?: \p{L}+)?\s*$"
_FRAMED_SYMBOL = r"^\s*(\p{L}{2,8}-?\d\w{0,4}|\p{Lu}{3,8})((?:,? \p{L}+){2,4})\s*$"
_SHORTEST_EXPANSION = 12
_CELLS_AT_ONCE = 2_000_000


def unspaced(normalised: pl.Series) -> pl.Series:
    return normalised.str.replace_all(" ", "", literal=True)


def initials(normalised: pl.Series) -> pl.Series:
    """As in "pch13": numbers stay whole, and small words are passed over."""
    weighty = normalised.str.replace_all(r"\b(of|and|the|with|in|to|due|or|for|type)\b ?", "")
    return weighty.str.replace_all(r"(?:(\d\S*)|(\S)\S*)\s?", "$1$2")


def symbols_of(texts: pl.Series) -> pl.Series:
    """The letters of each text that is a symbol, or null.

    One word after it is dropped, as in "BILU syndrome". More become initials, as in "Slfnl1 protein, rat".
    """
    symbol, frame = texts.str.extract_groups(_FRAMED_SYMBOL).struct.unnest()
    found = symbol.fill_null(texts.str.extract(_SYMBOL))
    some = found.is_not_null().arg_true()
    return found.scatter(some, unspaced(normalise(found[some])) + initials(normalise(frame[some])))


def fits(symbols: pl.Series, normalised: pl.Series) -> Floats:
    """From 0 to 1: how well each symbol stands for the text beside it."""
    from rapidfuzz.process import cpdist

    found = np.zeros(len(symbols), np.float32)
    some = (symbols.is_not_null() & (normalised.str.len_chars() >= _SHORTEST_EXPANSION)).to_numpy()
    short, texts = symbols.filter(some), normalised.filter(some)
    found[some] = _fits(cpdist, short.to_list(), initials(texts).to_list(), unspaced(texts).to_list())
    return found


def expansions(symbols: pl.Series, normalised: pl.Series, count: int) -> pl.DataFrame:
    """Each `symbol` with up to `count` of the texts as `expansion`, best `fit` first.

    Only texts with the symbol's first letter and its numbers are compared with it.
    """
    from rapidfuzz.process import cdist

    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
    for places, spellings, rows, *texts in _blocks(symbols, normalised).iter_rows(buffer_size=1):
        for part in slices(len(places), 1 + _CELLS_AT_ONCE // len(rows)):
            scores = _fits(cdist, spellings[part], *texts)
            ones, others = np.nonzero(scores >= GOOD_FIT)
            is_best = places_within(ones, scores[ones, others]) < count
            ones, others = ones[is_best], others[is_best]
            found.append((np.array(places[part])[ones], np.array(rows)[others], scores[ones, others]))
    columns = map(np.concatenate, zip(*found, strict=True))
    pairs = pl.DataFrame(dict(zip(("symbol", "expansion", "fit"), columns, strict=True)))
    return pairs.sort(-col("fit"), "symbol", "expansion")


def _blocks(symbols: pl.Series, normalised: pl.Series) -> pl.DataFrame:
    """A row of lists for each key: the symbols' places and letters, and the texts' with their initials."""
    key = col("text").str.head(1) + col("text").str.replace_all(r"\D+", "")
    short = symbols.to_frame("text").with_row_index().drop_nulls().with_columns(key=key)
    long = normalised.to_frame("text").with_row_index()
    long = long.filter(col("text").str.len_chars() >= _SHORTEST_EXPANSION).with_columns(key=key)
    long = long.join(short, "key", "semi", maintain_order="left")
    long = long.select("key", rows="index", initials=initials(long["text"]), letters=unspaced(long["text"]))
    return short.group_by("key").agg(pl.all()).join(long.group_by("key").agg(pl.all()), "key").drop("key")


def _fits(
    compare: Callable[..., Floats], symbols: list[str], starts: list[str], letters: list[str]
) -> Floats:
    """A symbol is near to the text's initials, and the text has all its letters in their order."""
    from rapidfuzz.distance import Indel, LCSseq

    near = compare(symbols, starts, scorer=Indel.normalized_similarity)
    in_order = np.array([*map(len, symbols)]) == compare(symbols, letters, scorer=LCSseq.similarity).T
    return np.asarray(0.6 * near + np.float32(0.4) * in_order.T, np.float32)
