"""A vocabulary, or what is left of it when some names are held out, and the search for its concepts."""

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Bools, Ints, Ragged
from termkin.insertion.abbreviations import expansions, initials
from termkin.insertion.edits import Edits
from termkin.insertion.wording import Phrases, Wording, counted, hashed, listed
from termkin.parallel import in_parallel, slices
from termkin.retrieval.search import Search
from termkin.retrieval.vectors import cosines_at

TEXTS_AT_ONCE = 512

_RARE = 150  # A word or spelling that more names have is left to the encoder.
_RARITY_WORTH = 0.025
_STRINGS_A_CONCEPT = 4
_STRINGS_FOR_ANALOGY = 6
_MOST_BY_ANALOGY = 3


class Vocabulary:
    """`rows` are the kept rows of the ontology's names. `term_words` counts a term's names with a word."""

    def __init__(self, wording: Wording, search: Search, kept: Bools | bool = True) -> None:
        self.wording, self._search = wording, search
        names = self.names = wording.index.names
        ontology = self.ontology = names.ontology
        self.rows = np.flatnonzero((names.string_of >= 0) & kept)
        terms, bags = names.term_of[self.rows], wording.bags(self.rows)
        self.by_term = Ragged.from_pairs(terms, self.rows, len(ontology))
        self._by_string = Ragged.from_pairs(names.string_of[self.rows], self.rows, len(names.strings))
        self._by_mark = self.rows[np.argsort(wording.marks[self.rows], kind="stable")]
        self._marks = wording.marks[self._by_mark]
        self._rare = _rare_keys(
            _keys(wording.forms.gather(self.rows), bags, wording.initials[self.rows]), self.rows
        )
        self.edits = Edits(wording, self.rows)

        self.term_words = counted(terms, np.arange(len(terms)), (len(ontology), len(terms))) @ bags
        self.term_words.sort_indices()
        self.frequency = np.bincount(self.term_words.indices, minlength=len(wording.words))
        present, ancestors = self.by_term.lengths > 0, ontology.hierarchy.ancestors
        self.rarity = (1 - np.log1p(self.frequency) / np.log(present.sum() + 50)).astype(np.float32)
        self.descendants = np.bincount(ancestors.values[present[ancestors.rows]], minlength=len(ontology))
        is_symbol = wording.symbols[self.rows].is_not_null().to_numpy()
        self.symbol_counts = np.bincount(terms, is_symbol, len(ontology))
        stated = ontology.annotations.filter(key="semantic_type")
        types = stated["value"].rank("dense").to_numpy()
        self.types = counted(stated["term"].to_numpy(), types, (len(ontology), types.max(initial=0) + 1))

    def retrieve(self, asked: Phrases, count: int) -> pl.DataFrame:
        """Up to `count` concepts as `text` and `term`, best first. Four kinds of search take turns."""
        found = expansions(asked.symbols, self.names.strings, count * _STRINGS_A_CONCEPT)
        names = self._by_string.take(found["expansion"].to_numpy())
        expanded = Ragged.from_pairs(found["symbol"].to_numpy()[names.rows], names.values, len(asked))

        def batch(rows: slice) -> pl.DataFrame:
            some = self._retrieve(asked[rows], expanded.take(np.arange(len(asked))[rows]), count)
            return some.with_columns(pl.col("text") + rows.start)

        return pl.concat(in_parallel(batch, slices(len(asked), TEXTS_AT_ONCE)))

    def named(self, marks: Ints) -> tuple[Ints, Ints]:
        """Which of the marks are those of a name, and the row of each such name."""
        places = np.searchsorted(self._marks, marks).clip(max=len(self._marks) - 1)
        found = np.flatnonzero(self._marks[places] == marks)
        return found, self._by_mark[places[found]]

    def _retrieve(self, asked: Phrases, expanded: Ragged, count: int) -> pl.DataFrame:
        strings, _ = self._search.nearest(asked.vectors, count * _STRINGS_A_CONCEPT)
        near = self._near(strings)
        analogous = self._by_analogy(asked, *self._near(strings[:, :_STRINGS_FOR_ANALOGY]))
        # Each with how many it may bring, and how many places apart they come.
        searches = (
            (near, count, 2),
            ((expanded.rows, expanded.values), count, 2),
            (self._by_rare_words(asked), count, 3),
            (analogous, _MOST_BY_ANALOGY, 2),
        )
        lists = [
            _first_of_each(
                pl.DataFrame({"text": texts, "term": self.names.term_of[rows]}), most
            ).with_columns(place=pl.int_range(pl.len()).over("text") * step)
            for (texts, rows), most, step in searches
        ]
        return _first_of_each(pl.concat(lists).sort("text", "place", maintain_order=True), count)

    def _near(self, strings: Ints) -> tuple[Ints, Ints]:
        rows = self._by_string.take(strings.ravel())
        return rows.rows // strings.shape[1], rows.values

    def _by_analogy(self, asked: Phrases, texts: Ints, near: Ints) -> tuple[Ints, Ints]:
        """Names that are to the text as a near name's synonyms are to it.

        "SLC22A12 protein, human" is also "URAT1 protein, human", which leads to the rat's.
        """
        marks, synonyms = self.wording.marks, self.by_term.take(self.names.term_of[near])
        wanted = (asked.marks[texts] - marks[near])[synonyms.rows] + marks[synonyms.values]
        places, rows = self.named(wanted)
        return texts[synonyms.rows[places]], rows

    def _by_rare_words(self, asked: Phrases) -> tuple[Ints, Ints]:
        keys = _keys(asked.forms, asked.bags, hashed(initials(asked.forms))).unique()
        starts, ends = (self._rare["key"].search_sorted(keys["key"], side) for side in ("left", "right"))
        places = keys.select("text", place=pl.int_ranges(starts, ends)).explode("place").drop_nulls()
        shared = self._rare[places["place"]].drop("key").with_columns(places["text"])
        shared = shared.group_by("text", "row").sum()
        texts, rows = (shared[column].to_numpy().astype(np.int64) for column in ("text", "row"))
        cosines = cosines_at(asked.vectors, texts, self.names.string_of[rows], self.wording.index.vectors)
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
