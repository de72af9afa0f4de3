"""How two names differ: the words that only one has, and what those words are worth."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from termkin.arrays import Columns, Floats, Ragged
from termkin.insertion.edits import NOTHING
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases, initials, listed, singular
from termkin.retrieval.vectors import cosines_at
from termkin.text.normalise import distinct

_MOST_EXTRA_WORDS = 12
_LONGEST_SPELLING = 200
_UNIT = r"\d ?([mun]?g|m?l|iu|meq|mmol|percent)\b"


def most(lists: Ragged, values: NDArray[Any]) -> Floats:
    """The highest of each list's values, or 0 if it has none."""
    highest = np.zeros(len(lists), np.float32)
    some = lists.lengths > 0
    highest[some] = np.maximum.reduceat(values, lists.offsets[:-1][some])
    return highest


def total(lists: Ragged, values: NDArray[Any]) -> Floats:
    return np.bincount(lists.rows, values, len(lists)).astype(np.float32)


def lacking(bags: sparse.csr_array, others: sparse.csr_array) -> Ragged:
    """Each row's words that the same row of `others` lacks."""
    return listed(bags > others)


class _Spelled(NamedTuple):
    letters: pl.Series
    initials: pl.Series
    numbers: pl.Series
    unit: pl.Series

    @classmethod
    def of(cls, forms: pl.Series) -> Self:
        different, places = distinct(forms)
        plain = singular(different.str.head(_LONGEST_SPELLING))
        units = different.str.replace_all(r"(\d) ?(mcg|mu g)\b", "${1}ug").str.extract(_UNIT)
        parts = (
            plain.str.replace_all(" ", "", literal=True),
            initials(plain),
            different.str.extract_all(r"\d+"),
            units,
        )
        return cls(*(part.gather(places) for part in parts))


@dataclass(frozen=True, eq=False)
class Differences:
    """`adds` lists the words that only the first name has, and `drops` those of the second.

    `unexplained` is 0 for such a word where the other name has a stand-in for it, and up to 1.
    """

    columns: Columns
    adds: Ragged
    drops: Ragged
    unexplained: tuple[Floats, Floats]

    @classmethod
    def between(cls, ones: Phrases, others: Phrases, vocabulary: Vocabulary) -> Self:
        adds, drops = lacking(ones.bags, others.bags), lacking(others.bags, ones.bags)
        columns = {"cosine": ones.vectors.paired_cosines(others.vectors)}
        spelled = _Spelled.of(ones.forms), _Spelled.of(others.forms)
        columns |= _spelling(*spelled)
        columns["same_form"] = (ones.forms == others.forms).to_numpy()
        columns["precedents"] = np.log1p(vocabulary.edits.precedents(ones.marks, others.marks))
        columns["same_bag"] = adds.lengths + drops.lengths == 0
        columns["shared_words"] = np.log1p(listed(ones.bags).lengths - adds.lengths)
        unexplained = []
        sides = {"adds": (ones, adds, drops, spelled[1]), "drops": (others, drops, adds, spelled[0])}
        for side, (phrases, own, rest, other) in sides.items():
            found, shortfall = _extra_words(listed(phrases.bags), own, rest, other, vocabulary)
            columns |= {f"{side}_{name}": values for name, values in found.items()}
            unexplained.append(shortfall)
        columns["swaps_number"] = columns["adds_number"] * columns["drops_number"]
        return cls(columns, adds, drops, (unexplained[0], unexplained[1]))


def _similar(ones: pl.Series, others: pl.Series, scorer: Any) -> Floats:
    from rapidfuzz import process

    return np.asarray(process.cpdist(ones.to_list(), others.to_list(), scorer=scorer), np.float32)


def _spelling(one: _Spelled, other: _Spelled) -> Columns:
    from rapidfuzz.distance import Indel, LCSseq

    length, other_length = (side.letters.str.len_chars().to_numpy().clip(1) for side in (one, other))
    common = _similar(one.letters, other.letters, LCSseq.similarity)
    return {
        "letters": 2 * common / (length + other_length),
        "letters_kept": common / length,
        "letters_found": common / other_length,
        "edits": np.log1p(length + other_length - 2 * common),
        "same_letters": (one.letters == other.letters).to_numpy(),
        "same_numbers": (one.numbers == other.numbers).to_numpy(),
        "same_number_set": (one.numbers.list.sort() == other.numbers.list.sort()).to_numpy(),
        "both_numbered": ((one.numbers.list.len() > 0) & (other.numbers.list.len() > 0)).to_numpy(),
        "other_unit": (one.unit != other.unit).fill_null(False).to_numpy(),
        "abbreviates": _similar(one.letters, other.initials, Indel.normalized_similarity) ** 3,
        "spells_out": _similar(one.initials, other.letters, Indel.normalized_similarity) ** 3,
        "longer": np.log(length / other_length),
    }


def _extra_words(
    whole: Ragged, own: Ragged, rest: Ragged, spelled_other: _Spelled, vocabulary: Vocabulary
) -> tuple[Columns, Floats]:
    """Each of a name's `own` words is compared with the `rest` that only the other name has."""
    from rapidfuzz.distance import JaroWinkler

    wording, edits, words = vocabulary.wording, vocabulary.edits, own.values
    few = np.minimum(own.lengths, rest.lengths) <= _MOST_EXTRA_WORDS
    choices = Ragged.from_lengths(rest.lengths * few, rest.values[few[rest.rows]]).take(own.rows)
    pairs, places = np.unique(
        words[choices.rows].astype(np.int64) << 32 | choices.values, return_inverse=True
    )
    one, other = pairs >> 32, pairs & 0xFFFFFFFF
    # "1" and "2" are close as vectors and as spellings, and are not the same thing.
    is_symbol = wording.is_number | wording.is_letter
    plain = ~is_symbol[one] & ~is_symbol[other]
    cosines = cosines_at(wording.vectors, one, other) * plain
    spelling = (
        _similar(wording.words.gather(one), wording.words.gather(other), JaroWinkler.similarity) * plain
    )
    opposite = (wording.property[one] == wording.property[other]) & (
        wording.value[one] != wording.value[other]
    )

    meaning = ((most(choices, cosines[places]) - 0.25) / 0.7).clip(0, 1)
    spelled = ((most(choices, spelling[places]) - 0.7) / 0.25).clip(0, 1)
    swapped, dropped = most(choices, edits.log_odds(one, other)[places]), edits.log_odds(words, NOTHING)
    changed = np.where(choices.lengths > 0, np.maximum(swapped, dropped), dropped)
    unexplained = 1 - np.maximum(meaning, np.tanh(swapped / 2))
    written = wording.words.gather(words)
    inside, initial = (
        pl.select(pl.lit(within.gather(own.rows)).str.contains(pl.lit(written), literal=True))
        .to_series()
        .to_numpy()
        for within in (spelled_other.letters, spelled_other.initials)
    )
    initial = initial & ~is_symbol[words]
    columns: Columns = {
        "outside": most(own, ~inside * vocabulary.rarity[words] * unexplained),
        "initials": most(own, initial * np.log(written.str.len_bytes().to_numpy())),
        "any": own.lengths > 0,
        "words": np.log1p(own.lengths),
        "number": most(own, wording.is_number[words]),
        "letter": most(own, wording.is_letter[words]),
        "negation": most(own, wording.negates[words]),
        "opposite": most(own, most(choices, opposite[places])),
        "unknown": most(own, vocabulary.frequency[words] == 0),
        "unlike": most(own, 1 - meaning),
        "misspelled": most(own, 1 - spelled),
        "unrelated": most(own, np.minimum(unexplained, 1 - spelled)),
    }
    for name, worth in (("weight", wording.weights), ("rarity", vocabulary.rarity)):
        missed, everything = worth[words] * unexplained, total(whole, worth[whole.values]).clip(1e-6)
        columns[f"{name}_share"] = total(own, worth[words]) / everything
        columns[f"{name}_missed_share"] = total(own, missed) / everything
        columns[f"{name}_missed"] = np.log1p(total(own, missed))
        columns[f"{name}_worst"] = most(own, missed)
    odds = {"swap": swapped, "drop": dropped, "change": changed, "word": edits.of_any_change[words]}
    for name, values in odds.items():
        columns[f"{name}_worst"] = most(own, -values)
        columns[f"{name}_all"] = np.arcsinh(total(own, values))
    return columns, unexplained
