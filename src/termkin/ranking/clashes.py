"""Features for what vectors miss: negation, numbers, opposites and initials."""

from typing import Any

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Ints
from termkin.ranking.queries import Queries
from termkin.ranking.words import WordMatches
from termkin.retrieval.index import StaticIndex
from termkin.text.cues import about_relatives, contrasts
from termkin.text.normalise import distinct

_NEGATION = r"\b(no|not|non\w*|without|never|absent|absence|except|excluding|negative|free)\b"


def clashes(queries: Queries, index: StaticIndex, strings: Ints, matches: WordMatches) -> Columns:
    unique, places = distinct(pl.Series(strings.ravel()))
    spelled, at = index.names.strings.gather(unique), places.to_numpy().reshape(strings.shape)
    words = matches.words
    weights = index.word_lengths[words] * (words >= 0)
    name_denies = spelled.str.contains(_NEGATION).to_numpy()[at]
    has_digit = index.words.str.contains(r"\d").to_numpy()[words] & (words >= 0)
    text_digit = np.append(queries.words.str.contains(r"\d").to_numpy(), False)[queries.text_words]
    denied = ((matches.of_name - matches.affirmed) * weights).sum(axis=3) / weights.sum(axis=3)
    negates, other_word = _non_words(queries, spelled, at)
    by_side: dict[str, Any] = {
        **_claims(queries, spelled, at),
        "denied": denied * ~name_denies,
        "denies": name_denies,
        # "Non-motor seizure" negates a word, but not the one that "no seizures" does.
        "ruled_out": denied * (~name_denies | other_word),
        "negates": negates,
        "adds_number": (has_digit & (matches.of_name < 0.9)).any(axis=3),
        "drops_number": (text_digit[:, None, None] & (matches.of_text < 0.9)).any(axis=3),
        "initials": _has_initials(queries, spelled, at),
        "about_relatives": about_relatives(spelled).to_numpy()[at],
        "short": (spelled.str.len_chars() <= 5).to_numpy()[at],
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


def _claims(queries: Queries, spelled: pl.Series, at: Ints) -> Columns:
    """Whether the text contradicts, confirms or is silent on the sides, numbers and directions of a name."""
    stated = contrasts(queries.affirmed).rename({"row": "text"})
    # Type 2a is also type 2, and vitamin B12 is also vitamin B.
    stated = pl.concat([stated, stated.with_columns(pl.col("value").str.extract(r"^(\d+|\D+)"))])
    pairs = pl.DataFrame({"text": np.indices(at.shape, np.uint32)[0].ravel(), "row": at.ravel()})
    pairs = pairs.with_row_index("cell")
    claims = pairs.join(contrasts(spelled), on="row").join(stated, on=["text", "property"], how="left")
    verdicts = (
        claims.group_by("cell", "property")
        .agg(
            agrees=(pl.col("value") == pl.col("value_right")).any(),
            assumes=pl.col("value_right").is_null().all(),
        )
        .with_columns(contradicts=~pl.col("agrees") & ~pl.col("assumes"))
    )
    # "Hepatitis E" against a name that has "hepatitis" and no "E".
    numbered = pairs.join(stated.filter(pl.col("property").str.starts_with("after ")), on="text")
    numbered, words = (
        numbered.with_columns(words=spelled.gather(numbered["row"]).str.split(" ")),
        pl.col("words"),
    )
    has_value = words.list.contains(pl.col("value")).any().over("cell", "property")
    omitted = numbered.filter(words.list.contains(pl.col("property").str.strip_prefix("after ")) & ~has_value)
    found = {name: verdicts.filter(name) for name in ("contradicts", "assumes", "agrees")} | {
        "omits": omitted
    }
    return {
        name: np.bincount(rows["cell"], minlength=at.size).reshape(at.shape) > 0
        for name, rows in found.items()
    }


def _has_initials(queries: Queries, spelled: pl.Series, at: Ints) -> Bools:
    initials = spelled.str.replace_all(r"(\S)\S*\s?", "$1")
    words = queries.words.to_frame("word").with_row_index().filter(pl.col("word").str.len_chars() > 2)
    as_word = initials.replace_strict(words["word"], words["index"].cast(pl.Int64), default=-2).to_numpy()
    found: Bools = (as_word[at][..., None] == queries.text_words[:, None, None]).any(axis=3)
    return found


def _non_words(queries: Queries, spelled: pl.Series, at: Ints) -> tuple[Bools, Bools]:
    """Where a name has "non-" before a word that the text has without it, and before one that it lacks."""
    words = spelled.str.extract(r"\bnon ?(\w{3,})")
    cells = np.flatnonzero(words.is_not_null().to_numpy()[at])
    texts, word = " " + queries.normalised.gather(cells // at[0].size), words.gather(at.ravel()[cells])
    joined = pl.lit(texts.str.replace_all(r" no[nt] ", " non"))
    affirmed, lacking = np.zeros((2, *at.shape), bool)
    affirmed.flat[cells] = pl.select(joined.str.contains(pl.lit(" " + word), literal=True)).to_series()
    lacking.flat[cells] = pl.select(~joined.str.contains(pl.lit(word), literal=True)).to_series()
    return affirmed, lacking
