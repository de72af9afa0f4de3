"""Texts, read in the ways that retrieval and ranking need."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.encoders.static import sum_rows
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.names import find
from termkin.retrieval.vectors import Vectors
from termkin.text.cues import negated_spans
from termkin.text.normalise import normalise, split_words
from termkin.text.segments import clauses, segments, without
from termkin.text.shorthand import written_out

VIEWS = 5
TEXT_WORDS = 24
WHOLE, AFFIRMED, SEGMENT, HEAD, CLAUSE = range(5)
_LEAST_RELEVANCE = 0.3


@dataclass(frozen=True, eq=False)
class Queries:
    """A text is seen whole and through a few views: without what it denies, and by segment and clause.

    `views` has their `text` (its row), `kind`, normalised `string`, `start`, `end`, `relevance` (the cosine
    with the whole) and `found` (the index's identical string), sorted by text with the whole first.
    `text_words` lists each text's `words`, padded with -1.
    """

    texts: pl.Series
    normalised: pl.Series
    affirmed: pl.Series
    views: pl.DataFrame
    view_vectors: Vectors
    view_offsets: Ints
    words: pl.Series
    word_vectors: Vectors
    word_lengths: Floats
    text_words: Ints
    negated: Bools

    @classmethod
    def read(cls, texts: pl.Series, index: StaticIndex) -> Self:
        views = pl.DataFrame(
            [(row, *view) for row, text in enumerate(texts) for view in _views(text)],
            schema={
                "text": pl.Int64,
                "kind": pl.Int64,
                "string": pl.String,
                "start": pl.Int64,
                "end": pl.Int64,
            },
            orient="row",
        )
        views = views.with_columns(string=written_out(normalise(views["string"]), index.unlisted_shorthand))
        words, lists = split_words(views["string"])
        word_vectors = index.encoder.encode_words(words)
        vectors = Vectors.of(sum_rows(word_vectors, lists))
        kinds, owners = views["kind"].to_numpy(), views["text"].to_numpy()
        wholes = np.flatnonzero(kinds == WHOLE)
        lengths = np.sqrt(np.einsum("ij,ij->i", word_vectors, word_vectors))
        text_words = _weightiest(lists.take(wholes), lengths)
        affirmed = lists.take(np.flatnonzero(kinds == AFFIRMED))
        negated = ~affirmed.holds(text_words)
        kept = (
            views.with_row_index("row")
            .with_columns(relevance=vectors.paired_cosines(vectors[wholes[owners]]))
            .unique(["text", "string"], keep="first", maintain_order=True)
            .filter((pl.col("kind") <= AFFIRMED) | (pl.col("relevance") > _LEAST_RELEVANCE))
            .sort("text", pl.col("kind").clip(upper_bound=CLAUSE), -pl.col("relevance"), maintain_order=True)
            .filter(pl.int_range(pl.len()).over("text") < VIEWS)
        )
        return cls(
            texts,
            views["string"].gather(wholes),
            views["string"].filter(kinds == AFFIRMED),
            kept.with_columns(found=find(kept["string"], index.names.strings)),
            vectors[kept["row"].to_numpy()],
            np.searchsorted(kept["text"].to_numpy(), np.arange(len(texts) + 1)),
            words,
            Vectors.of(word_vectors),
            lengths,
            text_words,
            negated & (text_words >= 0),
        )

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def text_weights(self) -> Floats:
        """How much each of `text_words` matters: nothing where it is padding or negated."""
        weights: Floats = np.append(self.word_lengths, 0)[self.text_words] * ~self.negated
        return weights

    def by_view(self, column: str, filler: float) -> Floats:
        """A column of `views` as a matrix of texts by views."""
        rows = Ragged(self.view_offsets, np.arange(len(self.views))).padded(VIEWS)
        values: Floats = np.append(self.views[column].to_numpy(), filler)[rows]
        return values


def _views(text: str) -> list[tuple[int, str, int, int]]:
    negated = negated_spans(text)
    affirmed = without(text, negated)
    views = [(WHOLE, text, 0, len(text)), (AFFIRMED, affirmed, 0, len(text))]
    for segment in segments(text)[:8]:
        views.append((SEGMENT, text[slice(*segment)], *segment))
        for place, (start, end) in enumerate(clauses(text, segment)[:6]):
            if not any(first <= start and end <= last for first, last in negated):
                views.append((CLAUSE if place else HEAD, text[start:end], start, end))
    return views


def _weightiest(lists: Ragged, lengths: Floats) -> Ints:
    """Each text's words in order. A long text keeps those that matter most."""
    words = lists.padded(TEXT_WORDS)
    for row in np.flatnonzero(lists.lengths > TEXT_WORDS).tolist():
        words[row] = lists[row][np.sort(np.argsort(-lengths[lists[row]], kind="stable")[:TEXT_WORDS])]
    return words
