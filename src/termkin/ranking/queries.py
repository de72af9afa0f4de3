"""Texts, read in the ways that retrieval and ranking need."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.encoders.static import sum_rows
from termkin.ranking.keys import firsts
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.names import find
from termkin.retrieval.vectors import Vectors
from termkin.text.cues import negated_spans
from termkin.text.normalise import normalise
from termkin.text.segments import clauses, segments, without
from termkin.text.shorthand import written_out

VIEWS = 5
TEXT_WORDS = 24
WHOLE, AFFIRMED, SEGMENT, HEAD, CLAUSE = range(5)
_LEAST_RELEVANCE = 0.3
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True, eq=False)
class Views:
    """Matrices of texts by views, with the whole first. A spare cell has -1, and a relevance of 0.

    `row` is in `vectors`, which has each spelling once. `relevance` is the cosine with the whole, and `found`
    the index's identical string.
    """

    vectors: Vectors
    row: Ints
    kind: Ints
    start: Ints
    end: Ints
    found: Ints
    relevance: Floats


@dataclass(frozen=True, eq=False)
class Queries:
    """A text is seen whole and through a few views: without what it denies, and by segment and clause.

    `text_words` lists each text's `words`, padded with -1.
    """

    texts: pl.Series
    normalised: pl.Series
    affirmed: list[str]
    views: Views
    words: pl.Series
    has_digit: Bools
    word_vectors: Vectors
    word_lengths: Floats
    text_words: Ints
    negated: Bools

    @classmethod
    def read(cls, texts: pl.Series, index: StaticIndex) -> Self:
        listed = [(owner, *view) for owner, text in enumerate(texts.to_list()) for view in _views(text)]
        *numbers, parts = zip(*listed, strict=True)
        owners, kinds, starts, ends = np.array(numbers)
        written, as_written = _numbered(parts)
        spellings = normalise(written).to_list()
        if shorthand := set(index.unlisted_shorthand).intersection(" ".join(spellings).split()):
            spellings = written_out(pl.Series(spellings), list(shorthand)).to_list()
        strings, rows = _numbered(spellings)
        rows, split = rows[as_written], [string.split() for string in strings.to_list()]
        words, places = _numbered(chain.from_iterable(split))
        lists = Ragged.from_lengths(np.fromiter(map(len, split), np.int64), places)
        word_vectors = index.encoder.encode_words(words)
        lengths = np.sqrt(np.einsum("ij,ij->i", word_vectors, word_vectors))
        vectors = Vectors.of(sum_rows(word_vectors, lists))
        wholes, affirmed = rows[kinds == WHOLE], rows[kinds == AFFIRMED]
        text_words = _weightiest(lists.take(wholes), lengths)
        kept = np.flatnonzero(firsts(owners << 32 | rows))
        relevance = np.zeros(len(rows) + 1, np.float32)
        relevance[kept] = vectors[rows[kept]].paired_cosines(vectors[wholes[owners[kept]]])
        kept = kept[(kinds[kept] <= AFFIRMED) | (relevance[kept] > _LEAST_RELEVANCE)]
        kept = kept[np.lexsort((-relevance[kept], kinds[kept]))]
        cells = Ragged.from_pairs(owners[kept], kept, len(texts)).padded(VIEWS)
        columns = (rows, kinds, starts, ends, find(strings, index.names.strings)[rows])
        row, kind, start, end, found = (np.append(column, -1)[cells] for column in columns)
        return cls(
            texts,
            strings[wholes],
            strings[affirmed].to_list(),
            Views(vectors, row, kind, start, end, found, relevance[cells]),
            words,
            np.array([bool(_DIGIT.search(word)) for word in words.to_list()], bool),
            Vectors.of(word_vectors),
            lengths,
            text_words,
            ~lists.take(affirmed).holds(text_words) & (text_words >= 0),
        )

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def text_weights(self) -> Floats:
        """How much each of `text_words` matters: nothing where it is padding or negated."""
        weights: Floats = np.append(self.word_lengths, np.float32(0))[self.text_words] * ~self.negated
        return weights


def _numbered(strings: Iterable[str]) -> tuple[pl.Series, Ints]:
    """The different strings, and where in them each is. For one batch, this is quicker than Polars."""
    numbers: dict[str, int] = {}
    places = np.array([numbers.setdefault(string, len(numbers)) for string in strings], np.int64)
    return pl.Series(list(numbers), dtype=pl.String), places


def _views(text: str) -> list[tuple[int, int, int, str]]:
    negated = negated_spans(text)
    affirmed = without(text, negated) if negated else text
    views = [(WHOLE, 0, len(text), text), (AFFIRMED, 0, len(text), affirmed)]
    for segment in segments(text)[:8]:
        views.append((SEGMENT, *segment, text[slice(*segment)]))
        for place, (start, end) in enumerate(clauses(text, segment)[:6]):
            if not (negated and any(first <= start and end <= last for first, last in negated)):
                views.append((CLAUSE if place else HEAD, start, end, text[start:end]))
    return views


def _weightiest(lists: Ragged, lengths: Floats) -> Ints:
    """Each text's words in order. A long text keeps those that matter most."""
    words = lists.padded(TEXT_WORDS)
    for row in np.flatnonzero(lists.lengths > TEXT_WORDS).tolist():
        words[row] = lists[row][np.sort(np.argsort(-lengths[lists[row]], kind="stable")[:TEXT_WORDS])]
    return words
