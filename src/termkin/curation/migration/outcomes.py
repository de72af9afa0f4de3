"""What can happen to a mapping."""

from enum import StrEnum

import polars as pl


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
