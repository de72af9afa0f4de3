"""The lexical formal context: names as objects, and the stems of their words as attributes."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.vectors import cosines_at
from termkin.text.normalise import distinct, normalise, split_words
from termkin.text.words import Senses, stemmed

_LINKING_WORDS = ["of", "the", "in", "to"]


class Lexicon:
    """Stems are numbered. Each has a 64-bit hash, its `key`, and a string's `bag` is the sum of its keys."""

    def __init__(self, index: StaticIndex) -> None:
        self.stems, stem_of, self.stems_of = _stems(index.words, index.words_of)
        self.keys: Ints = self.stems.hash().to_numpy()
        self.bags: Ints = np.add.reduceat(self.keys[self.stems_of.values], self.stems_of.offsets[:-1])
        joined = pl.DataFrame({"string": self.stems_of.rows, "stem": self.stems.gather(self.stems_of.values)})
        letters = joined.group_by("string", maintain_order=True).agg(pl.col("stem").str.join(""))["stem"]
        self.letters: Ints = distinct(letters)[1].to_numpy()
        """The same for strings that differ only in where their words break."""
        self.is_short = (letters.str.len_chars() <= 5).to_numpy()

        word_of = np.unique(stem_of, return_index=True)[1]
        self.vectors = index.word_vectors[word_of]
        lengths = index.word_lengths[word_of]
        self.weights = (lengths / np.median(lengths[self.stems_of.values])).astype(np.float32)
        self.senses = Senses(self.stems)
        self.is_symbol = self.senses.is_number | self.senses.is_letter
        self.initials: Ints = self.stems.str.head(1).hash().to_numpy()
        self.as_initials = self._as_initials()

    def likeness(self, ones: Ints, others: Ints) -> Floats:
        """From 0 to 1, for pairs of different stems. Opposites, numbers and letters are never alike."""
        alike: Floats = ((cosines_at(self.vectors, ones, others) - 0.2) / 0.7).clip(0, 1)
        alike[self.senses.opposed(ones, others) | self.is_symbol[ones] | self.is_symbol[others]] = 0
        return alike

    def ends_with(self, ones: Ints, others: Ints) -> Bools:
        """As "angiosarcoma" does with "sarcoma"."""
        words, ends = pl.lit(self.stems.gather(ones)), pl.lit(self.stems.gather(others))
        return pl.select(words.str.ends_with(ends) & (ends.str.len_chars() > 3)).to_series().to_numpy()

    def known_stems(self, texts: pl.Series) -> Ragged:
        """Of texts that are in no index, the stems that some name has."""
        stems, _, lists = _stems(*split_words(normalise(texts)))
        numbers = stems.replace_strict(
            self.stems, np.arange(len(self.stems)), default=-1, return_dtype=pl.Int64
        )
        found = Ragged(lists.offsets, numbers.to_numpy()[lists.values])
        return found.where(found.values >= 0)

    def _as_initials(self) -> Ints:
        """For a stem that could be an acronym, the sum of its letters' hashes."""
        short = self.stems.str.contains(r"^\p{L}{2,5}$").arg_true()
        letters = self.stems.gather(short).str.split("")
        hashes = Ragged.from_lengths(letters.list.len().to_numpy(), letters.explode().hash().to_numpy())
        sums = np.zeros(len(self.stems), np.uint64)
        np.add.at(sums, short.to_numpy()[hashes.rows], hashes.values)
        return sums


def bags_of(texts: pl.Series) -> Ints:
    """The bags of texts that are in no index."""
    stems, _, lists = _stems(*split_words(normalise(texts)))
    bags = np.zeros(len(texts), np.uint64)
    np.add.at(bags, lists.rows, stems.hash().to_numpy()[lists.values])
    return bags


def _stems(words: pl.Series, lists: Ragged) -> tuple[pl.Series, Ints, Ragged]:
    """The different stems, each word's, and each list's. Linking words count only where there is no other."""
    stems, places = distinct(stemmed(words))
    stem_of = places.to_numpy().astype(np.int32)
    linking = words.is_in(_LINKING_WORDS).to_numpy()[lists.values]
    kept = lists.where(~linking | (np.bincount(lists.rows, ~linking) == 0)[lists.rows])
    return stems, stem_of, Ragged(kept.offsets, stem_of[kept.values])
