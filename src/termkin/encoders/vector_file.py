"""The text format of word2vec, fastText and GloVe: a word and its numbers on each line."""

import io
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from termkin.arrays import Floats
from termkin.errors import InputError, TermkinWarning
from termkin.formats.files import open_bytes
from termkin.storage import cached_folder, digest, file_digest

_CHARACTERS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class WordVectors:
    """`words` has the row of `vectors` for each `word`. `content` is a digest of the file."""

    words: pl.DataFrame
    vectors: Floats
    content: str

    def look_up(self, words: pl.Series) -> Floats:
        """Each word's vector, or zeros."""
        found = words.to_frame("word").with_row_index("position").join(self.words, on="word")
        vectors = np.zeros((len(words), self.vectors.shape[1]), np.float32)
        vectors[found["position"].to_numpy()] = self.vectors[found["row"].to_numpy()]
        return vectors


def read_word_vectors(path: Path) -> WordVectors:
    """Parse the file on first use. After that it is mapped into memory from the cache."""
    # These files run to gigabytes, too many to digest on every run.
    status = path.stat()
    key = digest(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    folder = cached_folder("word-vectors", key, lambda draft: _convert(path, draft))
    words = pl.read_ipc(folder / "words.arrow")
    vectors = np.memmap(folder / "vectors.f32", np.float32, "r").reshape(len(words), -1)
    distinct = words.with_row_index("row").filter("first").drop("first")
    return WordVectors(distinct, vectors, (folder / "content").read_text())


def _convert(path: Path, folder: Path) -> None:
    logging.getLogger("termkin").info("Reading the word vectors of %s, which happens once", path.name)
    words: list[pl.Series] = []
    with (
        open_bytes(path) as source,
        io.TextIOWrapper(source, "utf-8-sig", "replace") as file,
        (folder / "vectors.f32").open("wb") as target,
    ):
        first = next(filter(str.strip, file), "")
        fields = first.split()
        has_header = len(fields) == 2 and all(map(str.isdecimal, fields))
        promised, width = map(int, fields) if has_header else (0, len(fields) - 1)
        lines = ([] if has_header else [first]) + file.readlines(_CHARACTERS_AT_ONCE)
        seen = 0
        while lines and width > 1:
            entries = _split(lines)
            seen += len(entries)
            entries = entries.filter(pl.col("vector").list.len() == width, "finite")
            if entries.is_empty() and not words:
                break
            words.append(entries["word"])
            target.write(entries["vector"].list.to_array(width).to_numpy().tobytes())
            lines = file.readlines(_CHARACTERS_AT_ONCE)
    if not words:
        raise InputError("expected a word and its numbers on each line; binary word vectors are not read")
    table = pl.concat(words).to_frame().with_columns(first=pl.col("word").is_first_distinct())
    if lost := max(seen, promised) - len(table):
        message = f"{path}: {lost:,} words are left out, since they lack a line of {width} numbers"
        warnings.warn(message, TermkinWarning, stacklevel=1)
    table.write_ipc(folder / "words.arrow")
    (folder / "content").write_text(file_digest(path))


def _split(lines: list[str]) -> pl.DataFrame:
    vector = pl.col("fields").list.slice(1).cast(pl.List(pl.Float32), strict=False)
    return (
        pl.DataFrame({"line": lines})
        .select(fields=pl.col("line").str.extract_all(r"[^ \t\n]+"))
        .filter(pl.col("fields").list.len() > 0)
        .select(word=pl.col("fields").list.first(), vector=vector)
        .with_columns(finite=pl.col("vector").list.eval(pl.element().is_finite().fill_null(False)).list.all())
    )
