"""What the writers share: a job's answers in batches, and names for things that have none."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from termkin._version import __version__
from termkin.formats.naming import quoted, releases_of
from termkin.formats.tables.layout import BATCH_ROWS
from termkin.results import DECISION_SCHEMA, Mappings

TOOL = f"termkin {__version__}"
_UNDECIDED = dict.fromkeys(DECISION_SCHEMA, pl.lit(None, pl.String))


@dataclass(frozen=True, eq=False)
class Export:
    """`codes` holds the user's own code for each row, or null."""

    mappings: Mappings
    codes: pl.Series

    @property
    def releases(self) -> str:
        return releases_of(self.mappings.sources)

    @property
    def is_reviewed(self) -> bool:
        return self.mappings.decisions is not None or self.mappings.rejections is not None

    @cached_property
    def answers(self) -> pl.DataFrame:
        """With the columns of `DECISION_SCHEMA`, which are null where nobody has decided."""
        answers, decisions = self.mappings.answers, self.mappings.decisions
        return answers.with_columns(**_UNDECIDED) if decisions is None else answers.hstack(decisions)

    @cached_property
    def matches(self) -> pl.DataFrame:
        """For each answer: its terms, then those that are `rejected`, then the other candidates."""
        matches = self.mappings.matches.with_columns(rejected=False, **_UNDECIDED)
        if (rejections := self.mappings.rejections) is None:
            return matches
        both = [matches, rejections.with_columns(chosen=False, rejected=True)]
        return pl.concat(both, how="diagonal_relaxed").sort(
            "answer", ~pl.col("chosen"), ~pl.col("rejected"), maintain_order=True
        )

    @cached_property
    def extents(self) -> pl.DataFrame:
        """For each answer: where its matches `start`, and its `terms`, `rejections` and `candidates`."""
        matches, answers = self.matches, len(self.mappings.answers)
        bounds = matches["answer"].search_sorted(
            pl.int_range(answers + 1, dtype=pl.UInt32, eager=True), "left"
        )

        def count(flags: pl.Series) -> pl.Series:
            before = pl.concat([pl.Series([0], dtype=pl.UInt32), flags.cum_sum()]).gather(bounds)
            return before[1:] - before[:-1]

        chosen, rejected = matches["chosen"], matches["rejected"]
        kinds = {"terms": chosen, "rejections": rejected, "candidates": ~chosen & ~rejected}
        return pl.DataFrame({"start": bounds[:-1]} | {kind: count(flags) for kind, flags in kinds.items()})

    def matches_at(self, places: pl.Series, texts: pl.Series) -> pl.DataFrame:
        """Those matches, null for a null place, each with the `part` of its text that it is for."""
        matches = self.matches.select(pl.exclude("answer").gather(places))
        start, end = pl.col("span_start"), pl.col("span_end")
        return matches.with_columns(
            pl.col("confidence", "score").round(4),
            part=pl.when(start.is_not_null()).then(pl.lit(texts).str.slice(start, end - start)),
        )

    def lines(self, *, candidates: bool, rejections: bool) -> Iterator[pl.DataFrame]:
        """One line for each distinct `subject` (a text with its code) and match, best first.

        Where none fits, the first line has a null `id`. `minted` stands in for a code, and depends on the
        text alone. Empty texts are left out. An alignment's lines also have the columns of its `subjects`.
        `number` is the answer's.
        """
        subjects = pl.DataFrame({"answer": self.mappings.rows, "code": self.codes}).unique(
            maintain_order=True
        )
        has_text = self.mappings.answers["text"].str.contains(r"\S")
        subjects = subjects.filter(has_text.gather(subjects["answer"])).with_row_index("subject")
        terms, offset = pl.col("terms").cast(pl.Int64), pl.col("offset")
        count = terms + pl.col("rejections") + (pl.col("candidates") if candidates else 0)
        for start in range(0, max(len(subjects), 1), BATCH_ROWS):
            batch = subjects.slice(start, BATCH_ROWS)
            batch = batch.hstack(self.answers[batch["answer"]]).hstack(self.extents[batch["answer"]])
            minted = [hashlib.sha256(text.encode()).hexdigest()[:16] for text in batch["text"]]
            batch = batch.with_columns(
                minted=pl.Series(minted, dtype=pl.String), offset=pl.int_ranges(terms.clip(0, 1) - 1, count)
            ).explode("offset")
            places = batch.select(pl.when(offset >= 0).then(pl.col("start") + offset)).to_series()
            chosen = pl.col("chosen").fill_null(True)
            matches = self.matches_at(places, batch["text"]).with_columns(
                chosen,
                pl.col("rejected").fill_null(False),
                *(pl.when(chosen).then(batch[name]).otherwise(name).alias(name) for name in DECISION_SCHEMA),
            )
            lines = batch.select("subject", "code", "minted", "text", "status", "reason", number="answer")
            lines = lines.hstack(matches)
            if self.mappings.subjects is not None:
                lines = lines.hstack(self.mappings.subjects[batch["answer"]])
            yield lines if rejections else lines.filter(~pl.col("rejected"))


def subject_ids(lines: pl.DataFrame) -> pl.Series:
    """A CURIE for each line's subject, whose prefix stands for `NAMESPACE` and that prefix."""
    return ("code:" + quoted(lines["code"])).fill_null("text:" + lines["minted"])
