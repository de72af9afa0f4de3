"""The search for the concepts that a name might join."""

import numpy as np
import polars as pl
from polars import col
from scipy import sparse

from termkin.arrays import Ints, Ragged
from termkin.insertion.abbreviations import SURE_FIT, expansions, initials
from termkin.insertion.wording import Phrases, Wording, hashed
from termkin.kinship.matrices import listed
from termkin.parallel import in_parallel, slices
from termkin.retrieval.search import Search
from termkin.retrieval.vectors import cosines_at

TEXTS_AT_ONCE = 512

_RARE = 150  # A word or spelling that more names have is left to the encoder.
_RARITY_WORTH = 0.025
_STRINGS_A_CONCEPT = 4
_STRINGS_FOR_ANALOGY = 6
_MOST_BY_ANALOGY = 3

_Hits = tuple[Ints, Ints]
"""Texts, and the rows of the names that were found for them, best first."""


class Retriever:
    """It finds only the names that `by_term` lists."""

    def __init__(self, wording: Wording, search: Search, by_term: Ragged) -> None:
        self._wording, self._search, self._by_term = wording, search, by_term
        names, rows = wording.index.names, by_term.values
        self._names, self._by_string = (
            names,
            Ragged.from_pairs(names.string_of[rows], rows, len(names.strings)),
        )
        self._by_mark = rows[np.argsort(wording.marks[rows], kind="stable")]
        self._marks = wording.marks[self._by_mark]
        self._rare = _rare_keys(_keys(wording.forms[rows], wording.bags(rows), wording.initials[rows]), rows)

    def concepts(self, asked: Phrases, count: int) -> pl.DataFrame:
        """Up to `count` for each `text` as `term`, best first. Four kinds of search take turns."""
        by_symbols = self._by_symbols(asked, count)

        def batch(rows: slice) -> pl.DataFrame:
            some, expanded = asked[rows], by_symbols.take(np.arange(len(asked))[rows])
            strings, _ = self._search.nearest(some.vectors, count * _STRINGS_A_CONCEPT)
            turns = [
                self._placed(self._named_by(strings), count, step=2),
                self._placed((expanded.rows, expanded.values), count, step=3),
                self._placed(self._by_rare_words(some), count, step=3),
                self._placed(self._by_analogy(some, strings), _MOST_BY_ANALOGY, step=2),
            ]
            found = _first_of_each(pl.concat(turns).sort("text", "place", maintain_order=True), count)
            return found.with_columns(col("text") + rows.start)

        return pl.concat(in_parallel(batch, slices(len(asked), TEXTS_AT_ONCE)))

    def with_marks(self, marks: Ints) -> _Hits:
        """Which of the marks are those of a name, and the row of each such name."""
        places = np.searchsorted(self._marks, marks).clip(max=len(self._marks) - 1)
        found = np.flatnonzero(self._marks[places] == marks)
        return found, self._by_mark[places[found]]

    def _placed(self, hits: _Hits, most: int, step: int) -> pl.DataFrame:
        """Each text's first concepts, each with a `place` that is `step` after the one before."""
        texts, rows = hits
        found = _first_of_each(pl.DataFrame({"text": texts, "term": self._names.term_of[rows]}), most)
        return found.with_columns(place=pl.int_range(pl.len()).over("text") * step)

    def _named_by(self, strings: Ints) -> _Hits:
        rows = self._by_string.take(strings.ravel())
        return rows.rows // strings.shape[1], rows.values

    def _by_analogy(self, asked: Phrases, strings: Ints) -> _Hits:
        """Names that are to the text as a near name's synonyms are to it.

        "SLC22A12 protein, human" is also "URAT1 protein, human", which leads to the rat's.
        """
        texts, near = self._named_by(strings[:, :_STRINGS_FOR_ANALOGY])
        marks, synonyms = self._wording.marks, self._by_term.take(self._names.term_of[near])
        places, rows = self.with_marks(
            (asked.marks[texts] - marks[near])[synonyms.rows] + marks[synonyms.values]
        )
        return texts[synonyms.rows[places]], rows

    def _by_symbols(self, asked: Phrases, count: int) -> Ragged:
        """For each text, the names that it may shorten or that surely shorten it, best first."""
        rows = self._by_term.values
        longer = expansions(asked.symbols, self._names.strings, count * _STRINGS_A_CONCEPT)
        longer = longer.select("fit", text="symbol", string="expansion")
        shorter = expansions(self._wording.symbols[rows], asked.plain, 2).filter(col("fit") >= SURE_FIT)
        strings = self._names.string_of[rows[shorter["symbol"].to_numpy()]].astype(np.int64)
        shorter = shorter.select("fit", text="expansion", string=strings)
        found = pl.concat([longer, shorter]).sort("fit", descending=True, maintain_order=True)
        names = self._by_string.take(found["string"].to_numpy())
        return Ragged.from_pairs(found["text"].to_numpy()[names.rows], names.values, len(asked))

    def _by_rare_words(self, asked: Phrases) -> _Hits:
        keys = _keys(asked.forms, asked.bags, hashed(initials(asked.forms))).unique()
        starts, ends = (self._rare["key"].search_sorted(keys["key"], side) for side in ("left", "right"))
        places = keys.select("text", place=pl.int_ranges(starts, ends)).explode("place").drop_nulls()
        shared = self._rare[places["place"]].drop("key").with_columns(places["text"])
        shared = shared.group_by("text", "row").sum()
        texts, rows = (shared[column].to_numpy().astype(np.int64) for column in ("text", "row"))
        cosines = cosines_at(asked.vectors, texts, self._names.string_of[rows], self._wording.index.vectors)
        order = np.lexsort((rows, -cosines - _RARITY_WORTH * np.sqrt(shared["rarity"].to_numpy()), texts))
        return texts[order], rows[order]


def _first_of_each(pairs: pl.DataFrame, count: int) -> pl.DataFrame:
    """Each `text`'s first different `term`s."""
    different = pairs.select("text", "term").unique(keep="first", maintain_order=True)
    return different.filter(pl.int_range(pl.len()).over("text") < count)


def _rare_keys(keys: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    keys = keys.with_columns(names=pl.len().over("key")).filter(pl.col("names") <= _RARE)
    # Whole numbers add up to the same in any order.
    rarity = (100 - 50 * pl.col("names").log(_RARE)).cast(pl.Int32)
    return keys.select("key", row=rows[keys["text"].to_numpy()].astype(np.int32), rarity=rarity).sort("key")


def _keys(forms: pl.Series, bags: sparse.csr_array, short: Ints) -> pl.DataFrame:
    """What a `text` is found by: each word, and without spaces each code, its initials and all of it."""
    words, texts = listed(bags), np.arange(len(forms))
    codes, is_long = forms.str.extract_all(r"[a-z]+ ?\d+"), forms.str.count_matches(" ").to_numpy() >= 2
    keys = (
        (words.rows, words.values),
        (texts, hashed(forms)),
        (texts.repeat(codes.list.len().to_numpy()), hashed(codes.explode().drop_nulls())),
        (texts[is_long], short[is_long]),
    )
    owners, values = map(np.concatenate, zip(*keys, strict=True))
    return pl.DataFrame({"text": owners.astype(np.uint32), "key": values})
