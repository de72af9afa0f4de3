"""What can happen to a mapping."""

from enum import StrEnum

import polars as pl

from termkin.arrays import Ints
from termkin.ontology import Ontology


class Outcome(StrEnum):
    """The most pressing first. Only `REPLACED` and `MERGED` change an id."""

    CONFLICT = "conflict"
    DANGLING = "dangling"
    OBSOLETE = "obsolete"
    SPLIT = "split"
    BETTER = "better term"
    REPLACED = "replaced"
    MERGED = "merged"
    REVISED = "revised"
    UNCHANGED = "unchanged"
    FOREIGN = "other ontology"
    NO_TERM = "no term"
    SKIPPED = "skipped"


OUTCOMES = pl.Enum(Outcome)
# The term cannot stay, and only a person can say what takes its place.
IS_FLAGGED = pl.col("outcome") <= Outcome.SPLIT


def terms_at(ontology: Ontology, positions: Ints | pl.Series) -> pl.DataFrame:
    """The terms' rows, which are null for -1 or null."""
    return ontology.terms.select(pl.all().gather(pl.Series(positions).cast(pl.Int64).replace(-1, None)))
