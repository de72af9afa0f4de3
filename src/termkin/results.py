"""What a job returns: for each text, its terms and the other candidates."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import polars as pl

from termkin.ontology import Source

if TYPE_CHECKING:
    import pandas as pd


class Relation(StrEnum):
    """What the term is to the text: "syphilis" is broader than "early syphilis"."""

    EXACT = "exact"
    BROADER = "broader"
    NARROWER = "narrower"
    RELATED = "related"


class Status(StrEnum):
    ACCEPT = "accept"
    REVIEW = "review"
    NONE = "none fits"


@dataclass(frozen=True)
class Match:
    """One term for one text.

    `score` is the method's raw similarity, and `confidence` the probability that the term is right.
    Methods that only measure similarity leave `relation` and `confidence` as None.
    `span` is the part of the text that the term is for, or None for all of it.
    Only `compare` gives `differences`, in person, time or unit, and the `ancestor` that two traits share.
    """

    id: str
    label: str
    iri: str | None
    ontology: str
    matched_name: str
    matched_scope: str
    score: float
    relation: Relation | None
    confidence: float | None
    span: tuple[int, int] | None
    differences: str | None = None
    ancestor: str | None = None


@dataclass(frozen=True)
class Answer:
    """`terms` is empty if none fits, and holds several if the text names several things.

    `subject_id` is the id of the term that `text` names, in an alignment.
    """

    text: str
    status: Status
    reason: str
    terms: tuple[Match, ...]
    candidates: tuple[Match, ...]
    subject_id: str | None = None

    @property
    def best(self) -> Match | None:
        return self.terms[0] if self.terms else None


ANSWER_SCHEMA = pl.Schema({"text": pl.String(), "status": pl.String(), "reason": pl.String()})
SUBJECT_SCHEMA = pl.Schema(
    {
        "subject_id": pl.String(),
        "subject_iri": pl.String(),
        "subject_kind": pl.String(),
        "subject_ontology": pl.String(),
        "target_ontology": pl.String(),
        "indirect": pl.Boolean(),
    }
)
MATCH_SCHEMA = pl.Schema(
    {
        "answer": pl.UInt32(),
        "chosen": pl.Boolean(),
        "id": pl.String(),
        "label": pl.String(),
        "iri": pl.String(),
        "ontology": pl.String(),
        "matched_name": pl.String(),
        "matched_scope": pl.String(),
        "score": pl.Float64(),
        "relation": pl.String(),
        "confidence": pl.Float64(),
        "span_start": pl.UInt32(),
        "span_end": pl.UInt32(),
    }
)
DECISION_SCHEMA = pl.Schema({"reviewer": pl.String(), "date": pl.String(), "comment": pl.String()})
UNNAMED = "unnamed"
"""The reviewer of a curated mapping whose file names nobody."""


@dataclass(frozen=True, eq=False, repr=False)
class Mappings:
    """An `Answer` for every input row, in order, held as tables.

    Rows that ask the same question share one row of `answers`, and `rows` says which.
    `matches` is sorted by answer, with the chosen terms first and then the other candidates, best first.
    Where the rows are an ontology's terms, `subjects` has a row for each answer, in `SUBJECT_SCHEMA`.
    `details` has a row for each answer too, with whatever else the job says about it.
    So has `decisions`, in `DECISION_SCHEMA`: an answer with a `reviewer` is curated, on an ISO `date`.
    `rejections` holds the terms that people turned down, with the columns of `matches` and of `decisions`.
    """

    rows: pl.Series
    answers: pl.DataFrame
    matches: pl.DataFrame
    sources: tuple[Source, ...]
    method: str
    subjects: pl.DataFrame | None = None
    details: pl.DataFrame | None = None
    decisions: pl.DataFrame | None = None
    rejections: pl.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: int) -> Answer:
        answer = self.rows[row]
        start, end = self.matches["answer"].search_sorted(pl.Series([answer, answer + 1]), side="left")
        return self._answer(answer, self.matches[start:end].iter_rows(named=True))

    def __iter__(self) -> Iterator[Answer]:
        matches = self.matches.rows_by_key("answer", named=True)
        return (self._answer(answer, matches.get(answer, ())) for answer in self.rows)

    def _answer(self, answer: int, matches: Iterable[dict[str, Any]]) -> Answer:
        text, status, reason = self.answers.row(answer)
        found: dict[bool, list[Match]] = {True: [], False: []}
        for match in matches:
            found[match["chosen"]].append(_match(match))
        subject = None if self.subjects is None else self.subjects["subject_id"][answer]
        return Answer(text, Status(status), reason, tuple(found[True]), tuple(found[False]), subject)

    def __repr__(self) -> str:
        return f"<Mappings of {len(self):,} rows: {tally(self.counts())}>"

    def counts(self) -> dict[Status, int]:
        """How many rows have each status."""
        statuses = self.answers["status"].gather(self.rows)
        return {status: int((statuses == status.value).sum()) for status in Status}

    def to_polars(self) -> pl.DataFrame:
        """One line for each row and match, best first. A row without matches keeps one line."""
        matches = self.matches.with_columns(rank=pl.int_range(1, pl.len() + 1).over("answer"))
        answers = self.answers if self.subjects is None else self.subjects.hstack(self.answers)
        for further in (self.details, self.decisions):
            answers = answers if further is None else answers.hstack(further)
        return (
            self.rows.to_frame("answer")
            .with_row_index("row")
            .join(answers.with_row_index("answer"), on="answer", maintain_order="left")
            .join(matches, on="answer", how="left", maintain_order="left_right")
            .drop("answer")
        )

    def to_pandas(self) -> "pd.DataFrame":
        """The table of `to_polars`, for pandas."""
        import pandas as pd

        return pd.DataFrame(self.to_polars().to_dict(as_series=False))


def tally(counts: Mapping[Any, int]) -> str:
    """As in "7 accept, 5 review"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _match(row: dict[str, Any]) -> Match:
    plain = ("id", "label", "iri", "ontology", "matched_name", "matched_scope", "score", "confidence")
    return Match(
        **{name: row[name] for name in plain},
        relation=Relation(row["relation"]) if row["relation"] else None,
        span=None if row["span_start"] is None else (row["span_start"], row["span_end"]),
        differences=row.get("differences"),
        ancestor=row.get("ancestor"),
    )
