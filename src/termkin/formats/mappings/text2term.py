"""The columns that text2term writes."""

from collections.abc import Iterator

import polars as pl

from termkin.formats.mappings.export import Export
from termkin.formats.mappings.lines import by_subject, pick, rank_in_order, word
from termkin.results import Status


def text2term_batches(export: Export) -> Iterator[pl.DataFrame]:
    """`Tags` is the only column with room for the status and the release."""
    none = pl.col("id").is_null()
    role = (
        pl.when(none)
        .then(pl.lit("unmapped"))
        .when("chosen")
        .then(pl.lit("answer"))
        .when("rejected")
        .then(pl.lit("rejected"))
        .otherwise(pl.lit("candidate"))
    )
    tags = [role, "status:" + pl.col("status")] + ["relation:" + pl.col("relation")] * export.is_reviewed
    columns = {
        "Source Term ID": pl.coalesce("code", "minted"),
        "Source Term": pl.col("text"),
        "Mapped Term Label": pl.col("label"),
        "Mapped Term CURIE": pl.col("id"),
        "Mapped Term IRI": pl.col("iri"),
        "Mapping Score": pl.coalesce("confidence", "score", 0.0).round(3),
        "Tags": pl.concat_str(*tags, pl.lit(export.releases), separator=",", ignore_nulls=True),
    }
    return (lines.select(**columns) for lines in export.lines(candidates=True, rejections=True))


def read_text2term(frame: pl.DataFrame) -> pl.DataFrame:
    """text2term lists its best match first, and nobody has reviewed it."""
    lines = pick(
        frame,
        subject_id="Source Term ID",
        text="Source Term",
        id="Mapped Term CURIE",
        iri="Mapped Term IRI",
        label="Mapped Term Label",
        score="Mapping Score",
        tags="Tags",
    )
    lines = by_subject(lines).with_columns(id=pl.coalesce("id", "iri"), rank=rank_in_order())
    return lines.with_columns(
        chosen=(pl.col("rank") == 1) | word("tags").str.starts_with("answer,status:").fill_null(False),
        rejected=word("tags").str.starts_with("rejected,status:").fill_null(False),
        status=word("tags").str.extract(",status:([^,]+)").fill_null(Status.REVIEW.value),
        relation=word("tags").str.extract(",relation:([^,]+)"),
        score=pl.when(pl.col("id").is_not_null()).then("score"),
    )
