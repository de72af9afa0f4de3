"""Features for what vectors miss: negation, numbers, opposites and initials."""

import re
from typing import Any

import numpy as np

from termkin.arrays import Bools, Columns, Ints, among, marked
from termkin.ranking.name_cues import NON_WORD, NameCues, hashed
from termkin.ranking.queries import Queries
from termkin.ranking.words import WordMatches
from termkin.retrieval.index import StaticIndex
from termkin.text.cues import NUMBERED, about_relatives, claims

_NON_WORD = re.compile(NON_WORD)
_NON_PREFIX = re.compile(r" no[nt] ")
_STEM = re.compile(r"\d+|\D+")


def clashes(queries: Queries, index: StaticIndex, strings: Ints, matches: WordMatches) -> Columns:
    cues, words, own = index.derived(NameCues), matches.words, queries.words.to_list()
    weights = index.word_lengths[words] * (words >= 0)
    name_denies = cues.denies[strings]
    has_digit = cues.has_digit[words] & (words >= 0)
    text_digit = np.append(queries.has_digit, False)[queries.text_words]
    denied = ((matches.of_name - matches.affirmed) * weights).sum(axis=3) / weights.sum(axis=3)
    negates, other_word = _non_words(queries, index, strings, cues)
    as_initials = np.append(np.where([len(word) > 2 for word in own], hashed(own), -1), -1)
    texts = np.arange(len(queries))[:, None] << 32
    text_initials = np.sort(texts | as_initials[queries.text_words], axis=None)
    by_side: dict[str, Any] = {
        **_claims(queries, index, strings, cues),
        "denied": denied * ~name_denies,
        "denies": name_denies,
        # "Non-motor seizure" negates a word, but not the one that "no seizures" does.
        "ruled_out": denied * (~name_denies | other_word),
        "negates": negates,
        "adds_number": (has_digit & (matches.of_name < 0.9)).any(axis=3),
        "drops_number": (np.asfortranarray(text_digit)[:, None, None] & (matches.of_text < 0.9)).any(axis=3),
        "initials": among(texts[..., None] | cues.initials[strings], text_initials),
        "about_relatives": cues.about_relatives[strings],
        "short": cues.short[strings],
    }
    return {
        "text_denies": np.asarray(queries.negated.any(axis=1, keepdims=True)),
        "text_about_relatives": about_relatives(queries.normalised).to_numpy()[:, None],
        **{
            f"{side}_{cue}": values[..., place]
            for cue, values in by_side.items()
            for place, side in enumerate(("name", "label"))
        },
    }


def _claims(queries: Queries, index: StaticIndex, strings: Ints, cues: NameCues) -> Columns:
    """Whether the text contradicts, confirms or is silent on the sides, numbers and directions of a name."""
    stated = [
        (text, quality, each)
        for text, affirmed in enumerate(queries.affirmed)
        for quality, value in claims(affirmed)
        # Type 2a is also type 2, and vitamin B12 is also vitamin B.
        for each in {value, _STEM.findall(value)[0]}
    ]
    texts = np.array([text for text, _, _ in stated], np.int64)
    qualities, values = hashed(claim[1] for claim in stated), hashed(claim[2] for claim in stated)
    made = cues.claims.take(strings.ravel())
    cells, quality = made.rows, made.values >> 32
    topics = cells // strings[0].size << 32 | quality
    is_stated = among(topics, np.sort(texts << 32 | qualities))
    # Each side's key is the text, and the sum of the value's hash and twice the property's.
    agrees = among(
        topics + quality + (made.values & 0xFFFFFFFF), np.sort((texts << 32) + 2 * qualities + values)
    )
    is_settled = among(cells << 32 | quality, np.sort((cells << 32 | quality)[agrees]))

    # "Hepatitis E" against a name that has "hepatitis" and no "E".
    numbered = np.flatnonzero([claim[1].startswith(NUMBERED) for claim in stated])
    heads = hashed(stated[row][1].removeprefix(NUMBERED) for row in numbered)
    asked = (texts[numbered, None] * strings[0].size + np.arange(strings[0].size)).ravel()
    words = index.words_of.take(strings.ravel()[asked])
    claim, spelled = words.rows // strings[0].size, cues.words[words.values]
    keys = asked[words.rows] << 32 | heads[claim]
    headed, valued = keys[spelled == heads[claim]], keys[spelled == values[numbered][claim]]
    found = {
        "contradicts": cells[is_stated & ~is_settled],
        "assumes": cells[~is_stated],
        "agrees": cells[agrees],
        "omits": headed[~among(headed, np.sort(valued))] >> 32,
    }
    return {name: marked(strings.size, own).reshape(strings.shape) for name, own in found.items()}


def _non_words(queries: Queries, index: StaticIndex, strings: Ints, cues: NameCues) -> tuple[Bools, Bools]:
    """Where a name has "non-" before a word that the text has without it, and before one that it lacks."""
    affirmed, lacking = np.zeros((2, *strings.shape), bool)
    cells, texts = np.flatnonzero(cues.has_non_word[strings]), queries.normalised.to_list()
    for cell, name in zip(cells.tolist(), index.names.strings[strings.ravel()[cells]], strict=True):
        text = _NON_PREFIX.sub(" non", " " + texts[cell // strings[0].size])
        for word in _NON_WORD.findall(name)[:1]:
            affirmed.flat[cell], lacking.flat[cell] = f" {word}" in text, word not in text
    return affirmed, lacking
