"""The concepts that compete for each name, and how near their names are to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged, largest
from termkin.insertion.abbreviations import GOOD_FIT, fits
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases, hashed
from termkin.parallel import in_parallel, slices
from termkin.retrieval.vectors import cosines_at

_PAIRS_AT_ONCE = 10_000
_PRECEDENT_WORTH = 0.05


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Matrices of texts by candidates. Where `valid` is false, a cell holds some concept only as padding.

    `name` is the row of the concept's name that fits the text best. `other_name` is its label, or the next
    best if that is the label. `cosine` is the highest of all its names.
    """

    terms: Ints
    valid: Bools
    name: Ints
    other_name: Ints
    cosine: Floats
    mean_cosine: Floats
    precedents: Floats

    @classmethod
    def find(cls, asked: Phrases, vocabulary: Vocabulary, width: int) -> Self:
        texts, found = (column.to_numpy() for column in vocabulary.retriever.concepts(asked, width))
        terms = Ragged.from_pairs(texts, found, len(asked)).padded(width)
        filled = np.where(terms >= 0, terms, vocabulary.names.term_of[vocabulary.rows[0]])
        names = nearest_names(asked, vocabulary, np.arange(len(asked)).repeat(width), filled.ravel())
        return cls(filled, terms >= 0, **{each.name: each.to_numpy().reshape(terms.shape) for each in names})

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))


def nearest_names(asked: Phrases, vocabulary: Vocabulary, texts: Ints, terms: Ints) -> pl.DataFrame:
    """The fields of a `Shortlist` from `name` on, for each pair of a text and a term."""
    wording, letters = vocabulary.wording, hashed(asked.forms)

    def batch(pairs: slice) -> pl.DataFrame:
        names = vocabulary.by_term.take(terms[pairs])
        own, strings = texts[pairs][names.rows], vocabulary.names.string_of[names.values]
        cosines = cosines_at(asked.vectors, own, strings, wording.index.vectors)
        precedents = vocabulary.edits.precedents[asked.marks[own] - wording.marks[names.values]]
        fit = np.maximum(
            fits(asked.symbols[own], vocabulary.names.strings[strings]),
            fits(wording.symbols[names.values], asked.plain[own]),
        )
        # The same form beats a symbol that fits, and that beats the nearest vector.
        merit = (
            np.maximum(cosines, (fit >= GOOD_FIT) * (0.8 * fit + 0.3 * cosines))
            + (asked.forms[own] == wording.forms[names.values]).to_numpy()
            + 0.5 * (letters[own] == wording.initials[names.values])
            + _PRECEDENT_WORTH * (precedents > 0)
        )
        order = np.lexsort((-merit, names.rows))
        label, (best, second) = names.offsets[:-1], Ragged(names.offsets, order).padded(2).T
        return pl.DataFrame(
            {
                "name": names.values[best],
                "other_name": names.values[np.where((best == label) & (second >= 0), second, label)],
                "cosine": largest(names.rows, cosines, len(names), -1),
                "mean_cosine": np.bincount(names.rows, cosines) / names.lengths,
                "precedents": largest(names.rows, precedents, len(names)),
            }
        )

    return pl.concat(in_parallel(batch, slices(max(len(terms), 1), _PAIRS_AT_ONCE)))
