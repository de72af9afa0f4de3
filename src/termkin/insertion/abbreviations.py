"""Acronyms and symbols, which no encoder can spell out: "SCKL2" is "Seckel syndrome 2"."""

from collections.abc import Callable

import numpy as np
import polars as pl
from polars import col

from termkin.arrays import Floats, places_within
from termkin.parallel import slices
from termkin.text.normalise import normalise

GOOD_FIT = 0.5

_SYMBOL = r"^\s*(\p{L}?\p{Lu}[\w-]{0,4}\p{Lu}[\w-]{0,6})(?: \p{L}+)?\s*$"
_SHORTEST_EXPANSION = 12
_CELLS_AT_ONCE = 2_000_000


def unspaced(normalised: pl.Series) -> pl.Series:
    return normalised.str.replace_all(" ", "", literal=True)


def initials(normalised: pl.Series) -> pl.Series:
    """As in "pch13": numbers stay whole, and small words are passed over."""
    weighty = normalised.str.replace_all(r"\b(of|and|the|with|in|to|due|or|for|type)\b ?", "")
    return weighty.str.replace_all(r"(?:(\d\S*)|(\S)\S*)\s?", "$1$2")


def symbols_of(texts: pl.Series) -> pl.Series:
    """The letters of each text that is a symbol, alone or before one word as in "BILU syndrome", or null."""
    found = texts.str.extract(_SYMBOL)
    some = found.is_not_null().arg_true()
    return found.scatter(some, unspaced(normalise(found.gather(some))))


def fits(symbols: pl.Series, normalised: pl.Series) -> Floats:
    """From 0 to 1: how well each symbol stands for the text beside it."""
    from rapidfuzz.process import cpdist

    found = np.zeros(len(symbols), np.float32)
    some = (symbols.is_not_null() & (normalised.str.len_chars() >= _SHORTEST_EXPANSION)).to_numpy()
    found[some] = _fits(cpdist, symbols.filter(some), normalised.filter(some))
    return found


def expansions(symbols: pl.Series, normalised: pl.Series, count: int) -> pl.DataFrame:
    """Each `symbol` with up to `count` of the texts as `expansion`, best `fit` first.

    Only texts with the symbol's first letter and its numbers are compared with it.
    """
    from rapidfuzz.process import cdist

    key = col("text").str.head(1) + col("text").str.replace_all(r"\D+", "")
    short = symbols.to_frame("text").with_row_index().drop_nulls().with_columns(key=key)
    long = normalised.to_frame("text").with_row_index()
    long = long.filter(col("text").str.len_chars() >= _SHORTEST_EXPANSION).with_columns(key=key)
    blocks = long.join(short, "key", "semi", maintain_order="left").partition_by("key", as_dict=True)
    found = [pl.DataFrame(schema={"symbol": pl.UInt32, "expansion": pl.UInt32, "fit": pl.Float32})]
    for shared, alike in short.join(long, "key", "semi").group_by("key"):
        block = blocks[shared]
        for some in (alike[part] for part in slices(len(alike), 1 + _CELLS_AT_ONCE // len(block))):
            scores = _fits(cdist, some["text"], block["text"])
            rows, columns = np.nonzero(scores >= GOOD_FIT)
            good = scores[rows, columns]
            pairs = {"symbol": some["index"][rows], "expansion": block["index"][columns], "fit": good}
            found.append(pl.DataFrame(pairs).filter(places_within(rows, good) < count))
    return pl.concat(found).sort("symbol", -col("fit"), "expansion")


def _fits(compare: Callable[..., Floats], symbols: pl.Series, normalised: pl.Series) -> Floats:
    """A symbol is near to the text's initials, and the text has all its letters in their order."""
    from rapidfuzz.distance import Indel, LCSseq

    letters = symbols.to_list()
    near = compare(letters, initials(normalised).to_list(), scorer=Indel.normalized_similarity)
    in_order = compare(letters, unspaced(normalised).to_list(), scorer=LCSseq.similarity)
    whole = symbols.str.len_chars().to_numpy() == in_order.T
    return np.asarray(0.6 * near + np.float32(0.4) * whole.T, np.float32)
