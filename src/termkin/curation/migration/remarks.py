"""What a migration says about each row, and how it spells the new ids."""

import re

import polars as pl

from termkin.curation.migration.outcomes import Outcome
from termkin.formats.mappings.lines import MIGRATION_COLUMNS
from termkin.formats.naming import BARE_CODES, code_iri


def remarks(targets: pl.DataFrame, by: str, count: int) -> pl.DataFrame:
    """`MIGRATION_COLUMNS` for each of `count` rows, which the column `by` numbers."""
    outcome = pl.col("outcome")
    # What happens to a runner-up or a rejected term says little about a row that has a chosen one.
    decides = pl.col("chosen") | (outcome == Outcome.CONFLICT) | ~pl.col("chosen").any().over(by)
    said = (
        targets.with_columns(decides=decides)
        .group_by(by)
        .agg(
            outcome.filter("decides").min(),
            pl.col("note").filter(pl.col("decides") | pl.col("followed")).str.join(". "),
            pl.col("id").filter("followed").str.join("|"),
            *(pl.col(name).explode().str.join("|") for name in ("suggested_ids", "suggested_labels")),
        )
    )
    rows = pl.select(pl.int_range(count, dtype=pl.UInt32).alias(by))
    rows = rows.join(said, on=by, how="left", maintain_order="left").drop(by)
    rows = rows.with_columns(outcome.fill_null(Outcome.SKIPPED).cast(pl.String))
    rows.columns = list(MIGRATION_COLUMNS)
    return rows.select(pl.all().replace("", None))


def respelled(written: str, id: str, iri: str | None) -> str:
    """The new `id` in the style in which the old one was `written`."""
    if written.startswith(BARE_CODES):
        return iri or code_iri(id)
    if "://" in written:
        return iri or id
    if ":" in written:
        return id
    if re.fullmatch(r"[A-Za-z]+_\w+", written):
        return id.replace(":", "_", 1)
    return re.sub(r"^(OMOP|UMLS):", "", id)
