"""The ways to score a text against every name of an ontology."""

from functools import partial
from pathlib import Path
from threading import Lock
from typing import Protocol

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints
from termkin.encoders.protocol import Encoder
from termkin.ontology import Ontology
from termkin.retrieval.names import Names
from termkin.retrieval.nearest import Scores
from termkin.retrieval.searches import Finder, Lettered, Searches
from termkin.retrieval.stored import stored_folder
from termkin.retrieval.vectors import Vectors


class Similarity(Protocol):
    names: Names

    def finder(self, allowed: Bools) -> Finder:
        """What finds names among those of the allowed terms."""


def as_written(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars()


def lower_case(texts: pl.Series) -> pl.Series:
    return as_written(texts).str.to_lowercase()


class Cosine:
    def __init__(
        self, ontology: Ontology, encoder: Encoder, device: str = "cpu", cluster: str | None = None
    ) -> None:
        self.names = Names.open(ontology, as_written)
        self._encoder, self._one_at_a_time = encoder, Lock()

        def build(folder: Path) -> None:
            strings = self.names.strings
            Vectors.save(folder, "names", len(strings), lambda rows: self._encode(strings[rows]))

        vectors = Vectors.open(stored_folder(build, self.names.key, encoder.fingerprint), "names")
        self._searches = Searches(self.names, vectors, device, cluster)

    def finder(self, allowed: Bools) -> Finder:
        return self._searches.finder(allowed, lambda texts: self._encode(as_written(texts)))

    def _encode(self, texts: pl.Series) -> Floats:
        with self._one_at_a_time:  # Outside models use every core already, and may not be thread-safe.
            return self._encoder.encode(texts.to_list())


class Levenshtein(Lettered):
    """The Levenshtein ratio, in which a substitution costs two edits."""

    def __init__(self, ontology: Ontology) -> None:
        self.names = Names.open(ontology, lower_case)

    def scores(self, texts: pl.Series) -> Scores:
        return partial(self._ratios, lower_case(texts).to_list())

    def _ratios(self, texts: list[str], strings: Ints) -> Floats:
        from rapidfuzz import distance, process

        names = self.names.strings.gather(strings).to_list()
        ratios = process.cdist(texts, names, scorer=distance.Indel.normalized_similarity, workers=-1)
        return np.asarray(ratios, np.float32)
