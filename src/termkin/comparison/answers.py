"""From judged pairs to an answer for each row."""

import numpy as np
import polars as pl

from termkin.comparison.reading import cleaned
from termkin.comparison.traits import Traits
from termkin.engine.decide import ACCEPT_FROM
from termkin.results import MATCH_SCHEMA, Mappings, Relation, Status

_REASONS = {
    Relation.EXACT.value: "they mean the same",
    Relation.BROADER.value: "the match is more general",
    Relation.NARROWER.value: "the match is more specific",
    Relation.RELATED.value: "they are related, but not the same",
}
IS_SAME = (pl.col("relation") == Relation.EXACT.value).fill_null(False)
IS_ACCEPTED = (
    IS_SAME
    & (pl.col("confidence") >= ACCEPT_FROM)
    & pl.all_horizontal(pl.col("differences", "doubt").is_null())
)


def as_mappings(a: Traits, b: Traits, pairs: pl.DataFrame, top: int, method: str) -> Mappings:
    """`pairs` has rows of `a` and `b`, best first. One of a row's may be `chosen`, and some `taken`."""
    reason = pl.coalesce(
        "they differ in " + pl.col("differences"),
        "doubt",
        pl.col("relation").replace_strict(_REASONS, default="the most similar text"),
    )
    if "ancestor" in pairs.columns:
        reason += ("; both are under " + pl.col("ancestor")).fill_null("")
    verdicts = pairs.filter("chosen").select(
        "a",
        status=pl.when(IS_ACCEPTED).then(pl.lit(Status.ACCEPT.value)).otherwise(pl.lit(Status.REVIEW.value)),
        reason=reason,
    )
    unmatched = (
        pl.when(pl.col("a").is_in(pairs.filter("taken")["a"].implode()))
        .then(pl.lit("its matches are taken by other rows"))
        .when(cleaned(a.frame["text"]) == "")
        .then(pl.lit("the text is blank or a missing value"))
        .otherwise(pl.lit("no trait is likely enough"))
    )
    answers = (
        a.frame.select("text", a=np.arange(len(a)))
        .join(verdicts, on="a", how="left", maintain_order="left")
        .select("text", pl.col("status").fill_null(Status.NONE.value), pl.col("reason").fill_null(unmatched))
    )
    listed = pairs.sort("a", ~pl.col("chosen"), maintain_order=True).filter(
        pl.int_range(pl.len()).over("a") < top
    )
    found = b.frame[listed["b"]]
    matches = listed.with_columns(
        pl.col("score", "confidence").round(3),
        answer="a",
        id=found["id"],
        label=found["text"],
        matched_name=found["text"],
        matched_scope=pl.lit("label"),
        ontology=pl.lit(b.name),
        **dict.fromkeys(("iri", "span_start", "span_end")),
    )
    extra = [name for name in ("differences", "ancestor") if name in pairs.columns]
    rows = pl.int_range(len(a), dtype=pl.UInt32, eager=True)
    return Mappings(
        rows, answers, matches.select(*MATCH_SCHEMA, *extra).cast(MATCH_SCHEMA), (b.source,), method
    )
