"""Encoders that pool the vectors of a text's words: from a file, or from a spaCy pipeline."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ragged
from termkin.encoders.batching import encode_by_length
from termkin.encoders.pooling import Pooling
from termkin.encoders.vector_file import read_word_vectors
from termkin.errors import InputError, needs_extra
from termkin.storage import digest


@dataclass(frozen=True)
class WordEncoder:
    """A word is looked up in lower case, then as written. Unknown words are left out.

    `split` gives each text's list of words. `look_up` gives each word's vector, or zeros.
    """

    split: Callable[[Sequence[str]], pl.Series]
    look_up: Callable[[pl.Series], Floats]
    pooling: Pooling
    content: str

    def __post_init__(self) -> None:
        if self.pooling not in (Pooling.MEAN, Pooling.MAX, Pooling.WEIGHTED_MEAN):
            raise InputError(f"word vectors take mean, max or weighted-mean pooling, not {self.pooling}")

    @property
    def fingerprint(self) -> str:
        return digest("words", self.content, str(self.pooling))

    def encode(self, texts: Sequence[str]) -> Floats:
        found = self.split(texts).to_frame("word").with_row_index("text").explode("word").drop_nulls()
        words = found["word"].unique().sort()
        vectors = self.look_up(words.str.to_lowercase())
        unknown = np.flatnonzero(~vectors.any(axis=1))
        vectors[unknown] = self.look_up(words.gather(unknown))
        ids = found["word"].rank("dense").to_numpy() - 1
        known = np.isin(ids, np.flatnonzero(vectors.any(axis=1)))
        tokens = Ragged.from_pairs(found["text"].to_numpy()[known], ids[known], len(texts))
        return encode_by_length(tokens, lambda ids: self.pooling.apply(vectors[ids]), vectors.shape[1])


def from_file(path: Path, pooling: Pooling) -> WordEncoder:
    table = read_word_vectors(path)
    return WordEncoder(
        lambda texts: pl.Series(texts, dtype=pl.String).str.extract_all(r"[\p{L}\p{M}\p{N}]+"),
        table.look_up,
        pooling,
        table.content,
    )


def from_spacy(pipeline: str | Path, pooling: Pooling) -> WordEncoder:
    """Only the tokenizer and the vectors are loaded, since components may hold pickles."""
    with needs_extra("spacy"):
        import spacy

    folder = pipeline if isinstance(pipeline, Path) else spacy.util.get_package_path(pipeline)
    meta = spacy.util.get_model_meta(folder)
    nlp = spacy.load(pipeline, exclude=meta.get("components") or meta.get("pipeline", []))
    width = nlp.vocab.vectors_length
    if not nlp.vocab.vectors.size:
        raise InputError("the pipeline has no word vectors; its md or lg edition should")

    def split(texts: Sequence[str]) -> pl.Series:
        words = [[token.text for token in nlp.make_doc(text)] for text in texts]
        return pl.Series(words, dtype=pl.List(pl.String))

    def look_up(words: pl.Series) -> Floats:
        return np.array([nlp.vocab.get_vector(word) for word in words], np.float32).reshape(-1, width)

    content = hashlib.sha256(nlp.to_bytes(exclude=["strings"])).hexdigest()
    return WordEncoder(split, look_up, pooling, content)
