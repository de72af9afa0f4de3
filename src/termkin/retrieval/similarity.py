"""The ways to score a text against every name of an ontology."""

from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.encoders.protocol import Encoder
from termkin.ontology import Ontology
from termkin.retrieval.names import Names
from termkin.retrieval.nearest import Scores
from termkin.retrieval.stored import stored_folder
from termkin.retrieval.vectors import Vectors


class Similarity(Protocol):
    names: Names

    def scores(self, texts: pl.Series) -> Scores:
        """What scores these texts. A text's scores do not depend on the others."""


def as_written(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars()


def lower_case(texts: pl.Series) -> pl.Series:
    return as_written(texts).str.to_lowercase()


class Cosine:
    def __init__(self, names: Names, encoder: Encoder) -> None:
        def build(folder: Path) -> None:
            Vectors.save(
                folder,
                "names",
                len(names.strings),
                lambda rows: encoder.encode(names.strings[rows].to_list()),
            )

        self.names = names
        self._encoder = encoder
        self._vectors = Vectors.open(stored_folder(build, names.key, encoder.fingerprint), "names")

    def scores(self, texts: pl.Series) -> Scores:
        vectors = Vectors.of(self._encoder.encode(as_written(texts).to_list()))
        return lambda strings: vectors.cosines(self._vectors[strings])


class Levenshtein:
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
