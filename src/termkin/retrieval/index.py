"""An ontology's names and their words as static vectors, cached and memory-mapped."""

from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from termkin.arrays import Ints, Ragged
from termkin.encoders.static import StaticEncoder, sum_rows
from termkin.ontology import Ontology
from termkin.retrieval.names import Names, find
from termkin.retrieval.nearest import Scores
from termkin.retrieval.stored import mapped, stored_folder, stored_strings
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import normalise, split_words
from termkin.text.shorthand import SHORTHAND


class StaticIndex:
    """`words_of` lists each string's `words`. Those are sorted, as is `term_words`: `term << 32 | word`."""

    def __init__(self, ontology: Ontology, encoder: StaticEncoder) -> None:
        self.encoder = encoder
        self.names = Names.open(ontology, normalise)
        folder = stored_folder(self._build, self.names.key, encoder.fingerprint)
        self.vectors = Vectors.open(folder, "strings")
        self.words = stored_strings(folder, "words")
        self.word_vectors = Vectors.open(folder, "words")
        self.word_lengths = mapped(folder, "word_lengths")
        self.words_of = Ragged(mapped(folder, "offsets"), mapped(folder, "values"))
        self.term_words = mapped(folder, "term_words")

    def _build(self, folder: Path) -> None:
        strings = self.names.strings
        words, lists = split_words(strings)
        order = words.arg_sort().to_numpy()
        words, lists = (
            words.gather(order),
            Ragged(lists.offsets, np.argsort(order).astype(np.int32)[lists.values]),
        )
        vectors = self.encoder.encode_words(words)
        positions = np.arange(len(strings))
        Vectors.save(
            folder, "strings", len(strings), lambda rows: sum_rows(vectors, lists.take(positions[rows]))
        )
        Vectors.save(folder, "words", len(words), vectors.__getitem__)
        words.to_frame("word").write_ipc(folder / "words.arrow", compression="uncompressed")
        rows = self.names.by_term.values
        named = lists.take(self.names.string_of[rows])
        arrays = {
            "word_lengths": np.sqrt(np.einsum("ij,ij->i", vectors, vectors)),
            "offsets": lists.offsets,
            "values": lists.values,
            "term_words": np.sort(self.names.term_of[rows][named.rows] << 32 | named.values),
        }
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)

    def scores(self, texts: pl.Series) -> Scores:
        return self.scores_of(Vectors.of(self.encoder.encode(texts)))

    def scores_of(self, vectors: Vectors) -> Scores:
        return lambda strings: vectors.cosines(self.vectors[strings])

    @cached_property
    def word_rarity(self) -> np.typing.NDArray[np.float32]:
        """Inverse document frequency, from 0 to 1 whatever the ontology's size."""
        counts = np.bincount(self.words_of.values, minlength=len(self.words))
        rarity: np.typing.NDArray[np.float32] = (
            1 - np.log(counts) / np.log(len(self.names.strings) + 1)
        ).astype(np.float32)
        return rarity

    @cached_property
    def unlisted_shorthand(self) -> list[str]:
        """Shorthand that no name uses. Where one does, the ontology's own meaning stands."""
        words = pl.Series(list(SHORTHAND))
        return words.filter(find(words, self.words) < 0).to_list()

    @cached_property
    def labels(self) -> Ints:
        """Each term's strongest name, as a string, or -1."""
        return np.append(self.names.string_of, -1)[self.names.by_term.padded(1)[:, 0]]
