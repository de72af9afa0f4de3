"""The lexical formal context: names as objects, and the stems of their words as attributes."""

import numpy as np
import polars as pl

from termkin.arrays import Ints, Ragged
from termkin.retrieval.index import StaticIndex
from termkin.text.cues import contrasts
from termkin.text.normalise import distinct, normalise, split_words

_LINKING_WORDS = ["of", "the", "in", "to"]
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ENDINGS = (
    (r"^(\d+)(st|nd|rd|th)$", "$1"),
    (r"(\w{3})ies$", "${1}y"),
    (r"(\w(x|ch|sh|ss))es$", "$1"),
    (r"(\w{2}[^\dsui])s$", "$1"),
    (r"(\w{3})ae$", "${1}a"),
)


class Lexicon:
    """Stems are numbered. Each has a 64-bit hash, its `key`, and a string's `bag` is the sum of its keys.

    So two strings have the same bag if they have the same stems, and the difference of two bags stands for
    the stems that are swapped between them, whatever else they share.
    """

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
        self.is_symbol = self.stems.str.contains(r"\d|^.$").to_numpy()
        self.is_negation = self.stems.str.contains(
            r"^(no|not|non\w*|without|absent|other|except)$"
        ).to_numpy()
        self.initials: Ints = self.stems.str.head(1).hash().to_numpy()
        self.as_initials = self._as_initials()
        stated = (
            contrasts(self.stems)
            .filter(~pl.col("property").str.starts_with("after "))
            .unique("row", keep="first")
        )
        self.topics, self.values = np.full((2, len(self.stems)), -1)
        for numbers, column in ((self.topics, "property"), (self.values, "value")):
            numbers[stated["row"]] = distinct(stated[column])[1]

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


def stemmed(words: pl.Series) -> pl.Series:
    stems = words.replace({word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)})
    for ending, replacement in _ENDINGS:
        stems = stems.str.replace(ending, replacement)
    return stems
