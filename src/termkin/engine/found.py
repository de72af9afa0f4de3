"""An engine's answers before they are spelled out, and the spelling out."""

from dataclasses import dataclass
from typing import Protocol

import polars as pl

from termkin.ontology import Ontology
from termkin.results import MATCH_SCHEMA
from termkin.retrieval.searches import KNOWN

BLANK = "the text is blank or a missing value"
FOUND_SCHEMA = pl.Schema(
    {"name": pl.Int64()}
    | {
        name: MATCH_SCHEMA[name]
        for name in ("answer", "chosen", "score", "relation", "confidence", "span_start", "span_end")
    }
)


@dataclass(frozen=True)
class Found:
    """`answers` has each text's `status` and `reason`. In `matches`, `name` is a row of `ontology.names`."""

    answers: pl.DataFrame
    matches: pl.DataFrame


class Engine(Protocol):
    def answer(self, texts: pl.Series, contexts: pl.Series, top: int, least: float) -> Found:
        """Up to `top` terms for each text, choosing none whose confidence or score is under `least`."""


def as_matches(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame in `FOUND_SCHEMA`, with nulls in the columns that it lacks."""
    return pl.DataFrame(
        [
            frame[name].cast(dtype) if name in frame else pl.Series(name, dtype=dtype).clear(len(frame))
            for name, dtype in FOUND_SCHEMA.items()
        ]
    )


def spelled_out(matches: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    names = ontology.names[matches["name"].to_numpy()]
    terms = ontology.terms[names["term"].to_numpy()]
    own = [*matches, terms["id"], terms["label"], terms["iri"], names["text"].alias("matched_name")]
    spelled = pl.DataFrame(own).with_columns(
        pl.col("score", "confidence").round(3),
        ontology=pl.Series([source.name for source in ontology.sources])[terms["source"].to_numpy()],
        matched_scope=pl.when(names["type"] == KNOWN)
        .then(names["type"])
        .otherwise(names["scope"].cast(pl.String)),
    )
    return pl.DataFrame([spelled[name] for name in MATCH_SCHEMA])
