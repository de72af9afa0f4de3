"""Which changes keep the meaning of a name, by the vocabulary's own example.

Where two of its names differ in one word, they name either one concept or two. So it teaches that "tumor"
may stand for "neoplasm", that "hydrochloride" may be dropped, and that "mouse" is not "human".
"""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.insertion.wording import Wording
from termkin.kinship.matrices import listed
from termkin.learning.swaps import SwapCounts

NOTHING = -1
_LONGEST_SERIES = 30  # More names than this around one gap, as in "... protein, human", are no evidence.
_DOUBT = 0.4


class Edits:
    """From the given rows of the names. `of_any_change` holds each word's log odds, whatever replaces it.

    For a difference of marks, `precedents` counts the concepts that have two names which differ just so.
    """

    def __init__(self, wording: Wording, rows: Ints) -> None:
        terms, marks = wording.index.names.term_of[rows].astype(np.int32), wording.marks[rows]
        names = pl.DataFrame({"row": rows, "term": terms, "mark": marks})
        names = names.unique(["term", "mark"], keep="first", maintain_order=True)
        rows, terms, marks = (column.to_numpy() for column in names)
        synonyms = Ragged.from_pairs(terms, marks, 0).first(_LONGEST_SERIES)
        synonyms = synonyms.take(np.flatnonzero(synonyms.lengths > 1))
        self.precedents = SwapCounts.between(synonyms, synonyms)
        pairs = _one_word_apart(wording, rows, terms, marks)
        words, same = pairs["word"].to_numpy(), pairs["same"].to_numpy()
        keys, places = np.unique(_keys(words, pairs["word_right"].to_numpy()), return_inverse=True)
        self._keys = np.append(keys, np.iinfo(np.int64).max)
        self._odds = _log_odds(places, same, len(self._keys))
        self.of_any_change = _log_odds(words, same, len(wording.words))

    def log_odds(self, words: Ints, others: Ints | int) -> Floats:
        """That a name keeps its concept when a word gives way to the other, or to `NOTHING`. 0 if unseen."""
        keys = _keys(words, others)
        places = np.searchsorted(self._keys, keys)
        return np.where(self._keys[places] == keys, self._odds[places], 0)


def _one_word_apart(wording: Wording, rows: Ints, terms: Ints, marks: Ints) -> pl.DataFrame:
    """Each `word` and `word_right` that fill the same gap, and whether they do so in the `same` concept."""
    words = listed(wording.bags(rows))
    gaps = pl.DataFrame(
        {
            "rest": np.concatenate([marks[words.rows] - wording.word_marks[words.values], marks]),
            "word": np.concatenate([words.values, np.full(len(rows), NOTHING)]).astype(np.int32),
            "term": np.concatenate([terms[words.rows], terms]),
        }
    )
    gaps = gaps.filter(pl.len().over("rest").is_between(2, _LONGEST_SERIES))
    return (
        gaps.join(gaps, on="rest")
        .filter(pl.col("word") != pl.col("word_right"), pl.col("word") != NOTHING)
        .group_by("rest", "word", "word_right")
        .agg(same=(pl.col("term") == pl.col("term_right")).any())
    )


def _keys(words: Ints, others: Ints | int) -> Ints:
    return words.astype(np.int64) << 32 | others - NOTHING


def _log_odds(edits: Ints, same: Bools, count: int) -> Floats:
    kept, changed = (np.bincount(edits[which], minlength=count) + _DOUBT for which in (same, ~same))
    odds: Floats = np.log(kept / changed).astype(np.float32)
    return odds
