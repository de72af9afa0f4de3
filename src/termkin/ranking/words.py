"""Which words of a text a name accounts for, and the reverse."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Floats, Ints
from termkin.ranking.queries import TEXT_WORDS, Queries
from termkin.retrieval.index import StaticIndex

NAME_WORDS = 10


@dataclass(frozen=True, eq=False)
class WordMatches:
    """For each text, candidate and word: how closely, from 0 to 1, the other side has that word.

    `words` are the name's, padded with -1. `affirmed` counts only the words that the text does not deny.
    """

    words: Ints
    of_text: Floats
    of_name: Floats
    affirmed: Floats

    @classmethod
    def between(cls, queries: Queries, index: StaticIndex, strings: Ints) -> Self:
        words = index.words_of.take(strings.ravel()).padded(NAME_WORDS).reshape(*strings.shape, NAME_WORDS)
        of_text = np.zeros((*strings.shape, TEXT_WORDS), np.float32)
        of_name, affirmed = np.zeros((2, *words.shape), np.float32)
        # "1" and "2" are close as vectors, and are not the same thing.
        is_symbol = queries.words.str.contains(r"\d|^.$").to_numpy()
        for text, padded in enumerate(queries.text_words):
            own = padded[padded >= 0]
            distinct, places = np.unique(words[text], return_inverse=True)
            cosines = index.word_vectors[distinct].cosines(queries.word_vectors[own])
            matches = np.where(is_symbol[own], cosines > 0.9999, ((cosines - 0.25) / 0.7).clip(0, 1))
            matches[distinct < 0] = 0
            of_text[text, ..., : len(own)] = matches[np.moveaxis(places, -1, 0)].max(axis=0)
            of_name[text] = matches.max(axis=1, initial=0)[places]
            affirmed[text] = matches[:, ~queries.negated[text, : len(own)]].max(axis=1, initial=0)[places]
        return cls(words, of_text, of_name, affirmed)
