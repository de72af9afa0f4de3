"""How two names differ: the words that only one has, and what those words are worth."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Floats, Ragged, largest
from termkin.insertion.abbreviations import fits, initials, unspaced
from termkin.insertion.edits import NOTHING
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases, lacking
from termkin.kinship.matrices import listed
from termkin.retrieval.vectors import cosines_at
from termkin.text.normalise import distinct

_MOST_EXTRA_WORDS = 12
_LONGEST_SPELLING = 200
_LOWEST_ODDS = -4
_UNIT = r"\d ?([mun]?g|m?l|iu|meq|mmol|percent)\b"


class _Spelled(NamedTuple):
    letters: pl.Series
    initials: pl.Series
    numbers: pl.Series
    numbers_as_written: pl.Series
    unit: pl.Series

    @classmethod
    def of(cls, phrases: Phrases) -> Self:
        forms, places = distinct(phrases.forms)
        start, plain = forms.str.head(_LONGEST_SPELLING), phrases.plain[places.arg_unique()]
        units = forms.str.replace_all(r"(\d) ?(mcg|mu g)\b", "${1}ug").str.extract(_UNIT)
        numbers = (each.str.extract_all(r"\d+") for each in (forms, plain))
        return cls(*(part.gather(places) for part in (unspaced(start), initials(start), *numbers, units)))


class ExtraWords(NamedTuple):
    """The `words` that only one of two names has. `unexplained` is 0 where the other has a stand-in, to 1."""

    words: Ragged
    unexplained: Floats
    columns: Columns


@dataclass(frozen=True, eq=False)
class Differences:
    """`adds` is what only the first name has, and `drops` what only the second has."""

    columns: Columns
    adds: ExtraWords
    drops: ExtraWords

    @classmethod
    def between(cls, ones: Phrases, others: Phrases, vocabulary: Vocabulary) -> Self:
        added, dropped = lacking(ones.bags, others.bags), lacking(others.bags, ones.bags)
        one, other = _Spelled.of(ones), _Spelled.of(others)
        adds = _extra_words(listed(ones.bags), added, dropped, other, vocabulary)
        drops = _extra_words(listed(others.bags), dropped, added, one, vocabulary)
        columns: Columns = {
            "cosine": ones.vectors.paired_cosines(others.vectors),
            "same_form": (ones.forms == others.forms).to_numpy(),
            "same_bag": added.lengths + dropped.lengths == 0,
            "shared_words": np.log1p(listed(ones.bags).lengths - added.lengths),
            "precedents": np.log1p(vocabulary.edits.precedents[ones.marks - others.marks]),
            "symbol": ones.symbols.is_not_null().to_numpy(),
            "symbol_fit": np.maximum(fits(ones.symbols, others.plain), fits(others.symbols, ones.plain)),
            "swaps_number": adds.columns["number"] * drops.columns["number"],
            **_spelling(one, other),
            **{f"adds_{name}": values for name, values in adds.columns.items()},
            **{f"drops_{name}": values for name, values in drops.columns.items()},
        }
        return cls(columns | {"clash": _clashes(columns)}, adds, drops)


def _clashes(columns: Columns) -> Bools:
    """Where two names differ in a number or unit, or in a letter, side, direction or negation.

    A change of words is no clash if the vocabulary has a precedent for it, as for "absent" and "aplasia".
    """
    in_amount = (columns["both_numbered"] & ~columns["same_numbers"]) | columns["other_unit"]
    swaps = columns["adds_letter"] * columns["drops_letter"] + columns["adds_opposite"] > 0
    in_word = swaps | (columns["adds_negation"] != columns["drops_negation"])
    found: Bools = in_amount | (in_word & ~columns["same_letters"] & (columns["precedents"] == 0))
    return found


def _similar(ones: pl.Series, others: pl.Series, scorer: Any) -> Floats:
    from rapidfuzz import process

    return np.asarray(process.cpdist(ones.to_list(), others.to_list(), scorer=scorer), np.float32)


def _spelling(one: _Spelled, other: _Spelled) -> Columns:
    from rapidfuzz.distance import Indel, LCSseq

    length, other_length = (side.letters.str.len_chars().to_numpy().clip(1) for side in (one, other))
    common = _similar(one.letters, other.letters, LCSseq.similarity)
    same_numbers = (one.numbers == other.numbers) | (one.numbers_as_written == other.numbers_as_written)
    return {
        "letters": 2 * common / (length + other_length),
        "letters_kept": common / length,
        "letters_found": common / other_length,
        "edits": np.log1p(length + other_length - 2 * common),
        "same_letters": (one.letters == other.letters).to_numpy(),
        "same_numbers": same_numbers.to_numpy(),
        "same_number_set": (one.numbers.list.sort() == other.numbers.list.sort()).to_numpy(),
        "both_numbered": ((one.numbers.list.len() > 0) & (other.numbers.list.len() > 0)).to_numpy(),
        "other_unit": (one.unit != other.unit).fill_null(False).to_numpy(),
        "abbreviates": _similar(one.letters, other.initials, Indel.normalized_similarity) ** 3,
        "spells_out": _similar(one.initials, other.letters, Indel.normalized_similarity) ** 3,
        "longer": np.log(length / other_length),
    }


class _StandIns(NamedTuple):
    """For each extra word, the best that the other name's extra words offer in its place.

    `meaning` and `spelling` run from 0 to 1. `odds` are the log odds that the swap keeps the concept.
    """

    meaning: Floats
    spelling: Floats
    odds: Floats
    opposite: Floats

    @classmethod
    def among(cls, own: Ragged, rest: Ragged, vocabulary: Vocabulary) -> Self:
        from rapidfuzz.distance import JaroWinkler

        wording, senses = vocabulary.wording, vocabulary.wording.senses
        few = np.minimum(own.lengths, rest.lengths) <= _MOST_EXTRA_WORDS
        choices = rest.where(few[rest.rows]).take(own.rows)
        owners = choices.rows
        pairs, places = np.unique(own.values[owners].astype(np.int64) << 32 | choices.values, False, True)
        one, other = pairs >> 32, pairs & 0xFFFFFFFF

        def best(values: Floats, lowest: float = 0) -> Floats:
            return largest(owners, values[places], len(choices), lowest) * (choices.lengths > 0)

        # "1" and "2" are close as vectors and as spellings, and are not the same thing.
        is_word = ~senses.is_number & ~senses.is_letter
        wordy = is_word[one] & is_word[other]
        cosines = cosines_at(wording.vectors, one, other) * wordy
        spelling = _similar(wording.words[one], wording.words[other], JaroWinkler.similarity) * wordy
        return cls(
            best((cosines - 0.25) / 0.7).clip(max=1),
            best((spelling - 0.7) / 0.25).clip(max=1),
            best(vocabulary.edits.log_odds(one, other), _LOWEST_ODDS),
            best(senses.opposed(one, other).astype(np.float32)),
        )


def _extra_words(
    whole: Ragged, own: Ragged, rest: Ragged, other: _Spelled, vocabulary: Vocabulary
) -> ExtraWords:
    """Of a name's `whole` words, its `own` are compared with the `rest` that only the other name has."""
    wording, edits, senses = vocabulary.wording, vocabulary.edits, vocabulary.wording.senses
    words, rows, written = own.values, own.rows, wording.words[own.values]
    worst, total = partial(largest, rows, count=len(own)), partial(np.bincount, rows, minlength=len(own))
    stand_ins = _StandIns.among(own, rest, vocabulary)
    unexplained = 1 - np.maximum(stand_ins.meaning, np.tanh(stand_ins.odds / 2))

    def is_inside(texts: pl.Series) -> Bools:
        inside = pl.lit(texts.gather(rows)).str.contains(pl.lit(written), literal=True)
        return pl.select(inside).to_series().to_numpy()

    is_initials = is_inside(other.initials) & ~senses.is_number[words]
    columns: Columns = {
        "any": own.lengths > 0,
        "words": np.log1p(own.lengths),
        "outside": worst(~is_inside(other.letters) * vocabulary.rarity[words] * unexplained),
        "initials": worst(is_initials * np.log(written.str.len_chars().to_numpy())),
        "number": worst(senses.is_number[words]),
        "letter": worst(senses.is_letter[words]),
        "negation": worst(senses.negates[words] & (stand_ins.odds <= 0)),
        "opposite": worst(stand_ins.opposite),
        "unknown": worst(vocabulary.frequency[words] == 0),
        "unlike": worst(1 - stand_ins.meaning),
        "misspelled": worst(1 - stand_ins.spelling),
        "unrelated": worst(np.minimum(unexplained, 1 - stand_ins.spelling)),
    }
    for name, worth in (("weight", wording.weights), ("rarity", vocabulary.rarity)):
        missed = worth[words] * unexplained
        everything = np.bincount(whole.rows, worth[whole.values], len(whole)).clip(1e-6)
        columns[f"{name}_share"] = total(worth[words]) / everything
        columns[f"{name}_missed_share"] = total(missed) / everything
        columns[f"{name}_missed"] = np.log1p(total(missed))
        columns[f"{name}_worst"] = worst(missed)
    dropped = edits.log_odds(words, NOTHING)
    changed = np.where(rest.lengths[rows] > 0, np.maximum(stand_ins.odds, dropped), dropped)
    odds = {"swap": stand_ins.odds, "drop": dropped, "change": changed, "word": edits.of_any_change[words]}
    for name, values in odds.items():
        columns[f"{name}_worst"] = worst(-values, default=_LOWEST_ODDS) * columns["any"]
        columns[f"{name}_all"] = np.arcsinh(total(values))
    return ExtraWords(own, unexplained, columns)
