"""TF-IDF of character 3-grams within words. Weights come from the ontology alone, never from the batch."""

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Ints, Ragged
from termkin.ontology import Ontology
from termkin.retrieval.names import Names
from termkin.retrieval.nearest import Scores
from termkin.retrieval.searches import Lettered
from termkin.text.normalise import normalise, split_words


class TfIdf(Lettered):
    def __init__(self, ontology: Ontology) -> None:
        self.names = Names.open(ontology, normalise)
        self._grams, counts = _count(self.names.strings)
        total = len(self.names.strings)
        self._idf = np.log((1 + total) / (1 + np.bincount(counts.indices))) + 1
        self._unseen_idf = np.log(1 + total) + 1
        self._vectors = _unit_rows(counts * self._idf)

    def scores(self, texts: pl.Series) -> Scores:
        grams, counts = _count(normalise(texts))
        places = np.searchsorted(self._grams, grams).clip(max=len(self._grams) - 1)
        seen = self._grams[places] == grams
        # A 3-gram that no name has still lengthens the text, and so lowers its scores.
        vectors = _unit_rows(counts * np.where(seen, self._idf[places], self._unseen_idf))[:, seen].T.tocsr()
        names = self._vectors[:, places[seen]]
        return lambda strings: (names[strings] @ vectors).T.toarray(order="C")


def _count(normalised: pl.Series) -> tuple[Ints, sparse.csr_array]:
    """The sorted codes of the 3-grams, and how often each text has each."""
    words, lists = split_words(normalised)
    letters = np.frombuffer(f" {' '.join(words)} ".encode("utf-32-le"), np.uint32).astype(np.int64)
    codes = letters[:-2] << 42 | letters[1:-1] << 21 | letters[2:]
    grams, places = np.unique(codes[letters[1:-1] != ord(" ")], return_inverse=True)
    of_texts = Ragged.from_lengths(words.str.len_chars().to_numpy(), places).take(lists.values)
    cells = (lists.rows[of_texts.rows], of_texts.values)
    return grams, sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), (len(normalised), len(grams)))


def _unit_rows(matrix: sparse.sparray) -> sparse.csr_array:
    rows = sparse.csr_array(matrix)
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return rows.astype(np.float32)
