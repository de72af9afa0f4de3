"""The names of a vocabulary and the new ones, as bags of the same words."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Ints, Ragged
from termkin.encoders.static import sum_rows
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.names import find
from termkin.retrieval.vectors import Vectors
from termkin.text.cues import contrasts
from termkin.text.normalise import distinct, normalise, split_words

_NEGATING = r"^(no|not|non[a-z]*|without|absent|absence|negative|free)$"


def forms(texts: pl.Series) -> pl.Series:
    """Normalised, with inversions such as "Neoplasms, Lung" undone, and with the signs that chemists need.

    Texts of one form are one name.
    """
    plain = texts.str.replace_all(r"\b(\d{1,3}),(\d00)\b|(\d)\.0+\b", "$1$2$3")  # As in 1,000 mg and 5.0 mg.
    signed = plain.str.replace_all(r"(\w)-($|[\s)])|\(-\)", "$1 minus $2")
    primed = signed.str.replace_all(r"\b(\d+|N)['′]", "$1 prime ")
    return normalise(primed.str.split(", ").list.reverse().list.join(" "))


def singular(normalised: pl.Series) -> pl.Series:
    plain = normalised.str.replace_all(r"([a-z]{2})ies\b", "${1}y")
    return plain.str.replace_all(r"([a-z]{2}[a-hj-rtv-z])s\b", "$1")


def initials(normalised: pl.Series) -> pl.Series:
    """As in "pch13": numbers stay whole, and small words are passed over."""
    weighty = normalised.str.replace_all(r"\b(of|and|the|with|in|to|due|or|for|type)\b ?", "")
    return weighty.str.replace_all(r"(?:(\d\S*)|(\S)\S*)\s?", "$1$2")


def hashed(normalised: pl.Series) -> Ints:
    """The same with and without spaces."""
    return normalised.str.replace_all(" ", "", literal=True).hash().to_numpy().view(np.int64)


@dataclass(frozen=True, eq=False)
class Phrases:
    """`bags` has a row for each text and a column for each of the `Wording`'s words.

    A text's mark is the sum of its words' marks. What two texts share cancels out of the difference of their
    marks, which so stands for the change from one to the other.
    """

    forms: pl.Series
    vectors: Vectors
    bags: sparse.csr_array
    marks: Ints

    def __len__(self) -> int:
        return len(self.forms)

    def __getitem__(self, rows: Ints) -> "Phrases":
        return Phrases(self.forms.gather(rows), self.vectors[rows], self.bags[rows], self.marks[rows])


class Wording:
    """`words` are in the singular. `forms`, `initials` and `marks` have one for each of the old names.

    `new` holds the new texts.
    Two words are opposites where they have the same `property` and another `value`.
    """

    def __init__(self, index: StaticIndex, texts: pl.Series) -> None:
        self.index = index
        spelled, lists = split_words(normalise(texts))
        encoded, known = index.encoder.encode_words(spelled), find(spelled, index.words)
        places = np.where(known >= 0, known, len(index.words) + np.arange(len(spelled)))
        self.words, numbers = distinct(singular(pl.concat([index.words, spelled])))
        word_of, first = numbers.to_numpy(), numbers.arg_unique().to_numpy()
        self.vectors = Vectors.joined([index.word_vectors, Vectors.of(encoded)])[first]
        self.weights = np.concatenate([index.word_lengths, np.linalg.norm(encoded, axis=1)])[first]
        self.is_number = self.words.str.contains(r"\d").to_numpy()
        self.is_letter = self.words.str.contains(r"^\D$").to_numpy()
        self.negates = self.words.str.contains(_NEGATING).to_numpy()
        self.property, self.value = np.full((2, len(self.words)), -1)
        stated = contrasts(self.words).unique("row", keep="first")
        for array, column in ((self.property, "property"), (self.value, "value")):
            array[stated["row"].to_numpy()] = stated[column].rank("dense").to_numpy()

        # A code's number counts as a word, so that it cancels between "OFD18" and "orofaciodigital 18".
        stem, number = self.words.str.extract_groups(r"^([a-z]{2,})(\d+[a-z]?)$").struct.unnest()
        self.word_marks = (
            hashed(stem.fill_null(self.words)) + hashed(number) * number.is_not_null().to_numpy()
        )
        self._bags, marks = self._bagged(index.words_of, word_of)
        self.marks = marks[index.names.string_of]
        self.forms = forms(index.names.ontology.names["text"])
        self.initials = hashed(initials(self.forms))
        self.new = Phrases(
            forms(texts), Vectors.of(sum_rows(encoded, lists)), *self._bagged(lists, word_of[places])
        )

    def names(self, rows: Ints) -> Phrases:
        """Those rows of the vocabulary's names."""
        strings = self.index.names.string_of[rows]
        return Phrases(
            self.forms.gather(rows), self.index.vectors[strings], self.bags(rows), self.marks[rows]
        )

    def bags(self, rows: Ints) -> sparse.csr_array:
        return self._bags[self.index.names.string_of[rows]]

    def _bagged(self, lists: Ragged, word_of: Ints) -> tuple[sparse.csr_array, Ints]:
        bags = counted(lists.rows, word_of[lists.values], (len(lists), len(self.words))).sign()
        return bags, bags.astype(np.int64) @ self.word_marks


def counted(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each cell is named."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def listed(matrix: sparse.csr_array) -> Ragged:
    """The columns that each row has."""
    return Ragged(matrix.indptr, matrix.indices)
