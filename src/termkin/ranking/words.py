"""Which words of a text a name accounts for, and the reverse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from termkin.arrays import Floats, Ints, Ragged
from termkin.ranking.keys import grouped
from termkin.ranking.queries import TEXT_WORDS, Queries
from termkin.retrieval.index import StaticIndex

NAME_WORDS = 10


@dataclass(frozen=True, eq=False)
class WordMatches:
    """For each text, candidate and word: how closely, from 0 to 1, the other side has that word.

    `words` are the name's, padded with -1. `affirmed` counts only the words that the text does not deny.
    The last axis lies outermost in memory, which makes it quick to reduce over it.
    """

    words: Ints
    of_text: Floats
    of_name: Floats
    affirmed: Floats

    @cached_property
    def of_either(self) -> Floats:
        """`of_text`, by the better of a candidate's two names."""
        return np.maximum(self.of_text[:, :, 0], self.of_text[:, :, 1])

    @classmethod
    def between(cls, queries: Queries, index: StaticIndex, strings: Ints) -> Self:
        lists = index.words_of.take(strings.ravel()).first(NAME_WORDS)
        cells, places = lists.rows, lists.places
        # A text's candidates share most of their words, so each is compared with the text once.
        texts = cells // strings[0].size
        order, is_new = grouped(texts << 32 | lists.values)
        pair_of, pairs = np.empty(len(order), np.int64), order[is_new]
        pair_of[order] = np.cumsum(is_new) - 1
        distinct = Ragged.from_lengths(np.bincount(texts[pairs], minlength=len(queries)), lists.values[pairs])

        own = queries.text_words[:, : max(1, (queries.text_words >= 0).any(axis=0).sum())]
        cosines = queries.word_vectors.crossed(own, index.word_vectors, distinct, 0)
        # "1" and "2" are close as vectors, and are not the same thing.
        is_symbol = np.append(
            queries.has_digit | [len(word) == 1 for word in queries.words.to_list()], False
        )[own]
        is_symbol, is_affirmed = (
            flags.T.repeat(distinct.lengths, axis=1)
            for flags in (is_symbol, ~queries.negated[:, : own.shape[1]])
        )
        matches = ((cosines - 0.25) / 0.7).clip(0, 1)
        matches *= ~is_symbol
        matches += is_symbol & (cosines > 0.9999)

        def by_name_word(values: NDArray[Any], filler: int = 0) -> NDArray[Any]:
            spread = np.full((NAME_WORDS, strings.size), filler, values.dtype)
            spread[places, cells] = values
            return np.moveaxis(spread.reshape(-1, *strings.shape), 0, -1)

        by_pair, lengths = np.ascontiguousarray(matches.T), lists.lengths
        best = by_pair.take(pair_of[lists.offsets[:-1]], axis=0)
        for place in range(1, lengths.max()):
            longer = np.flatnonzero(lengths > place)
            further = by_pair.take(pair_of[lists.offsets[longer] + place], axis=0)
            best[longer] = np.maximum(best.take(longer, axis=0), further)
        of_text = np.zeros((TEXT_WORDS, strings.size), np.float32)
        of_text[: own.shape[1]] = best.T
        return cls(
            by_name_word(lists.values, -1),
            np.moveaxis(of_text.reshape(-1, *strings.shape), 0, -1),
            by_name_word(matches.max(axis=0)[pair_of]),
            by_name_word((matches * is_affirmed).max(axis=0)[pair_of]),
        )
