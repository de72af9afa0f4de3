"""An ontology's names and their words as static vectors, cached and memory-mapped."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints, Ragged
from termkin.encoders.static import StaticEncoder, sum_rows
from termkin.ontology import Ontology
from termkin.retrieval.names import Names, find
from termkin.retrieval.searches import Finder, Searches
from termkin.retrieval.stored import mapped, stored_folder, stored_strings
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import normalise, split_words
from termkin.text.shorthand import SHORTHAND

_Made = TypeVar("_Made")


class StaticIndex:
    """`words_of` lists each string's `words`. Those are sorted, as is `term_words`: `term << 32 | word`."""

    def __init__(
        self, ontology: Ontology, encoder: StaticEncoder, device: str = "cpu", cluster: str | None = None
    ) -> None:
        self.encoder = encoder
        self.names = Names.open(ontology, normalise)
        folder = stored_folder(self._build, self.names.key, encoder.fingerprint)
        self.vectors = Vectors.open(folder, "strings")
        self.words = stored_strings(folder, "words")
        self.word_vectors = Vectors.open(folder, "words")
        self.word_lengths = mapped(folder, "word_lengths")
        self.words_of = Ragged(mapped(folder, "offsets"), mapped(folder, "values"))
        self.term_words = mapped(folder, "term_words")
        self.search = Searches(self.names, self.vectors, device, cluster)
        self._derived: dict[object, Any] = {}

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

    def finder(self, allowed: Bools) -> Finder:
        return self.search.finder(allowed, self.encoder.encode)

    def derived(self, make: Callable[["StaticIndex"], _Made]) -> _Made:
        """What `make` works out from this index, once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        made: _Made = self._derived[make]
        return made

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
        return np.append(self.names.string_of, np.int32(-1))[self.names.by_term.padded(1)[:, 0]]
