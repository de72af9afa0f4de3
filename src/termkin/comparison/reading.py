"""Texts, read in the ways that comparing them needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.comparison.glosses import with_glosses
from termkin.comparison.qualifiers import qualifiers
from termkin.comparison.units import split_units
from termkin.encoders.static import StaticEncoder, sum_rows
from termkin.retrieval.vectors import Vectors
from termkin.text.cues import contrasts, is_missing, negated_spans
from termkin.text.normalise import normalise, split_words
from termkin.text.segments import Span, segments, without_markup
from termkin.text.shorthand import SHORTHAND, written_out

_WORDS = 12
_SEGMENTS = 3
_MOST_SPANS = 8
_ICD = r"[A-Z]\d\d\.?\d?\d?(?:-[A-Z]?\d\d)?"
# "B12" is a code only where it heads a segment, and a capital, a mark or several words follow.
_CODE = rf"(^|[#:|(]\s*|(?i:date|report of|icd-?10) )(?:{_ICD}#)?({_ICD})(\s+[A-Z(]|[#:)]|\s[a-z]+\s[a-z])"
# Where a variable is listed, as in "21002#Weight" or "Gout (PheCode 274.1)", says nothing of what it is.
# An item's number does, as in "PHQ-9 (item 2)".
_CATALOGUE_NUMBER = r"(?i)^\d+#|(\S) ?\((?:[a-z]+ ){0,3}(?:phecode|data field|field id) \d[\d.]*\)"
_MAY_HAVE_SEGMENTS = r"[#|:;(\[?]| - "
_MAY_NEGATE = r"(?i)\bno|never|without|w/o|exc[el]|other than|denie|negative|absen|free|ruled"
_FILLERS = "unspecified nos nec measurement measured level levels concentration disease disorder".split()  # noqa: SIM905


def cleaned(texts: pl.Series) -> pl.Series:
    """Without markup, and blank if a missing value."""
    plain = texts.replace(
        marked := texts.filter(texts.str.contains("[<&]")).unique(), list(map(without_markup, marked))
    )
    return plain.set(is_missing(plain), "").str.strip_chars()


def spelled(texts: pl.Series) -> pl.Series:
    return written_out(normalise(texts), list(SHORTHAND))


@dataclass(frozen=True, eq=False)
class Reading:
    """`facts` has each text's `qualifiers`, `normalised` form, `unit` and ICD `code`.

    `whole`, of length `lengths`, is the vector of its core. `gist` leans towards the main segment, and
    `sought` also towards the qualifiers. `segments` has a few vectors for each text, with their `relevance`.
    `words` has its weightiest words as rows of `word_vectors`, padded with the last row, which is zero.
    """

    facts: pl.DataFrame
    claims: pl.DataFrame
    whole: Vectors
    lengths: Floats
    gist: Vectors
    sought: Vectors
    segments: Vectors
    segments_of: Ints
    relevance: Floats
    words: Ints
    weights: Floats
    negated: Bools
    word_vectors: Floats
    is_symbol: Bools

    @classmethod
    def of(cls, texts: pl.Series, encoder: StaticEncoder) -> Self:
        count = len(texts)
        bare, units = split_units(with_glosses(cleaned(texts)))
        uncoded = bare.str.replace(r"^\w+#(\w+#)", "$1").str.replace_all(_CATALOGUE_NUMBER, "$1")
        uncoded = uncoded.str.replace_all(_CODE, "$1 $3")
        parts, denied = (
            _spans(uncoded, _MAY_HAVE_SEGMENTS, segments),
            _spans(uncoded, _MAY_NEGATE, negated_spans),
        )
        normalised = spelled(pl.concat([uncoded, parts["part"], denied["part"]]))
        stated = qualifiers(normalised)
        words, tokens = split_words(pl.concat([normalised[:count], stated["core"]]))
        written, own, of_parts, of_denied = map(
            tokens.take, np.split(np.arange(len(tokens)), np.cumsum([count, count, len(parts)]))
        )
        vectors = encoder.encode_words(words)
        sums, word_lengths = sum_rows(vectors, own), np.linalg.norm(vectors, axis=1)
        whole = Vectors.of(sums)
        pieces = Vectors.joined([whole, Vectors.of(sum_rows(vectors, of_parts))])
        segments_of, relevance = _main_segments(np.append(np.arange(count), parts["row"]), pieces, whole)
        gist = 2 * whole.units() + pieces[segments_of[:, 0]].units()
        weights = np.append(word_lengths * ~words.is_in(_FILLERS).to_numpy(), np.float32(0))
        order = np.lexsort((-weights[own.values], own.rows))
        padded = Ragged(own.offsets, own.values[order]).padded(_WORDS, len(words))
        denials = Ragged.from_pairs(denied["row"].to_numpy()[of_denied.rows], of_denied.values, count)
        facts = stated[:count].with_columns(
            normalised=normalised[:count],
            unit=units,
            code=bare.str.extract(_CODE, 2).str.replace(".", "", literal=True),
        )
        return cls(
            facts,
            contrasts(facts["core"]).unique(maintain_order=True),
            whole,
            np.linalg.norm(sums, axis=1),
            Vectors.of(gist),
            Vectors.of(gist + Vectors.of(sum_rows(vectors, written)).units()),
            pieces,
            segments_of,
            relevance,
            padded,
            weights[padded],
            denials.holds(padded),
            np.pad(vectors / word_lengths[:, None].clip(1e-9), ((0, 1), (0, 0))),
            np.append(words.str.contains(r"\d|^.$").to_numpy(), False),
        )


def _spans(texts: pl.Series, sign: str, find: Callable[[str], list[Span]]) -> pl.DataFrame:
    """Each `part` that `find` marks off, and its text's `row`. Only texts with the `sign` are searched."""
    marked = texts.to_frame("text").with_row_index().filter(pl.col("text").str.contains(sign))
    found = [(row, text[slice(*span)]) for row, text in marked.rows() for span in find(text)[:_MOST_SPANS]]
    return pl.DataFrame(found, {"row": pl.Int64, "part": pl.String}, orient="row")


def _main_segments(owners: Ints, pieces: Vectors, whole: Vectors) -> tuple[Ints, Floats]:
    """The segments most like each text, and how like. The whole, which leads `pieces`, fills spare places."""
    relevance, count = pieces.paired_cosines(whole[owners]), len(whole)
    order = count + np.lexsort((-relevance[count:], owners[count:]))
    places = Ragged.from_pairs(owners[order], order, count).padded(_SEGMENTS)
    places = np.where(places >= 0, places, np.arange(count)[:, None])
    return places, relevance[places]
