"""The names of a vocabulary and the new ones, as bags of the same words."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Ints, Ragged
from termkin.encoders.static import sum_rows
from termkin.insertion.abbreviations import initials, symbols_of, unspaced
from termkin.kinship.matrices import listed
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.names import find
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import distinct, normalise, split_words
from termkin.text.words import Senses, stemmed


def forms(texts: pl.Series) -> pl.Series:
    """Normalised, with inversions such as "Neoplasms, Lung" undone, and with the signs that chemists need.

    Texts of one form are one name.
    """
    plain = texts.str.replace_all(r"\b(\d{1,3}),(\d00)\b|(\d)\.0+\b", "$1$2$3")  # As in 1,000 mg and 5.0 mg.
    signed = plain.str.replace_all(r"(\w)-($|[\s)])|\(-\)", "$1 minus $2")
    primed = signed.str.replace_all(r"\b(\d+|N)['′]", "$1 prime ")
    return normalise(primed.str.split(", ").list.reverse().list.join(" "))


def hashed(normalised: pl.Series) -> Ints:
    """The same with and without spaces."""
    return unspaced(normalised).hash().to_numpy().view(np.int64)


def _marks_of(stems: pl.Series) -> Ints:
    """A code's number counts as a word, so that it cancels between "OFD18" and "orofaciodigital 18"."""
    letters, number = stems.str.extract_groups(r"^([a-z]{2,})(\d+[a-z]?)$").struct.unnest()
    marks: Ints = hashed(letters.fill_null(stems)) + hashed(number) * number.is_not_null().to_numpy()
    return marks


def text_marks(normalised: pl.Series) -> Ints:
    """The marks of texts that are in no `Wording`."""
    words, lists = split_words(normalised)
    stems, places = distinct(stemmed(words))
    return _bagged(lists, places.to_numpy(), _marks_of(stems))[1]


def _bagged(lists: Ragged, stem_of: Ints, stem_marks: Ints) -> tuple[sparse.csr_array, Ints]:
    bags = counted(lists.rows, stem_of[lists.values], (len(lists), len(stem_marks))).sign()
    return bags, bags.astype(np.int64) @ stem_marks


@dataclass(frozen=True, eq=False)
class Phrases:
    """`plain` is normalised, in the order written. `bags` has a column for each of the `Wording`'s words.

    A text's mark is the sum of its words' marks. What two texts share cancels out of the difference of their
    marks, which so stands for the change from one to the other.
    """

    forms: pl.Series
    plain: pl.Series
    symbols: pl.Series
    vectors: Vectors
    bags: sparse.csr_array
    marks: Ints

    def __len__(self) -> int:
        return len(self.forms)

    def __getitem__(self, rows: Ints | slice) -> "Phrases":
        return Phrases(*(each[rows] for each in vars(self).values()))


class Wording:
    """`words` are stems, and `new` holds the new texts.

    `forms`, `symbols`, `initials` and `marks` have one for each of the old names.
    """

    def __init__(self, index: StaticIndex, texts: pl.Series) -> None:
        self.index, plain = index, normalise(texts)
        spelled, lists = split_words(plain)
        encoded, known = index.encoder.encode_words(spelled), find(spelled, index.words)
        places = np.where(known >= 0, known, len(index.words) + np.arange(len(spelled)))
        self.words, numbers = distinct(stemmed(pl.concat([index.words, spelled])))
        word_of, first = numbers.to_numpy(), numbers.arg_unique().to_numpy()
        self.vectors = Vectors.joined([index.word_vectors, Vectors.of(encoded)])[first]
        self.weights = np.concatenate([index.word_lengths, np.linalg.norm(encoded, axis=1)])[first]
        self.senses, self.word_marks = Senses(self.words), _marks_of(self.words)

        old = index.names.ontology.names["text"]
        self._bags, marks = _bagged(index.words_of, word_of, self.word_marks)
        self.forms, self.symbols, self.marks = forms(old), symbols_of(old), marks[index.names.string_of]
        self.initials = hashed(initials(self.forms))
        vectors = Vectors.of(sum_rows(encoded, lists))
        self.new = Phrases(
            forms(texts), plain, symbols_of(texts), vectors, *_bagged(lists, word_of[places], self.word_marks)
        )

    def names(self, rows: Ints) -> Phrases:
        """Those rows of the vocabulary's names."""
        index, strings = self.index, self.index.names.string_of[rows]
        spellings = self.forms[rows], index.names.strings[strings], self.symbols[rows]
        return Phrases(*spellings, index.vectors[strings], self.bags(rows), self.marks[rows])

    def bags(self, rows: Ints) -> sparse.csr_array:
        return self._bags[self.index.names.string_of[rows]]


def counted(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each cell is named."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def lacking(bags: sparse.csr_array, others: sparse.csr_array) -> Ragged:
    """Each row's words that the same row of `others` lacks."""
    return listed(bags > others)
