"""What every reader makes of its file: a frame of simple statements about terms.

A statement's `predicate` is one of these, or any annotation property (see `properties`):

| predicate | value | qualifier |
| --- | --- | --- |
| `kind` | `class`, `object_property`, `data_property`, `ontology` or `other` | |
| a `Scope` | the name | its type |
| `link` | another term | the relation |
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

SCHEMA = pl.Schema(dict.fromkeys(["subject", "predicate", "value", "qualifier", "language"], pl.String))
Statement = tuple[str, str, str, str | None, str | None]

_PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class Filters:
    """Which part of a vocabulary to keep. Empty means all of it."""

    sources: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    language: str = "en"


@dataclass
class Problems:
    """The lines that were skipped: how many, and the first few."""

    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, lines: Sequence[object] | pl.Series, cause: str, unit: str = "line") -> None:
        self.count += len(lines)
        self.first += [f"{unit} {line}: {cause}" for line in lines[: _PROBLEMS_SHOWN - len(self.first)]]

    def messages(self) -> list[str]:
        more = self.count - len(self.first)
        return self.first + ([f"{more:,} more faults"] if more else [])


@dataclass(frozen=True)
class Document:
    """`namespaces` holds the IRI prefixes that the file declares for its CURIEs."""

    statements: pl.DataFrame
    problems: Problems = field(default_factory=Problems)
    namespaces: dict[str, str] = field(default_factory=dict)


def state(
    frame: pl.DataFrame,
    subject: pl.Expr | str,
    predicate: pl.Expr | str,
    value: pl.Expr,
    qualifier: pl.Expr | str | None = None,
) -> pl.DataFrame:
    """A statement from each row that has a value. Of plain strings, only `subject` names a column."""
    parts = [pl.col(subject) if isinstance(subject, str) else subject, predicate, value, qualifier, None]
    columns = {
        name: (part if isinstance(part, pl.Expr) else pl.lit(part)).cast(pl.String)
        for name, part in zip(SCHEMA, parts, strict=True)
    }
    return frame.with_columns(**columns).select(SCHEMA.names()).drop_nulls(["subject", "predicate", "value"])


def header(ontology: str, release: str | None, imports: Iterable[str] = ()) -> pl.DataFrame:
    """What a file says of itself. `ontology` is its IRI or its name."""
    said = [("kind", "ontology"), ("release", release or ""), *(("imports", iri) for iri in imports)]
    return collect((ontology, predicate, value, None, None) for predicate, value in said)


def collect(statements: Iterable[Statement]) -> pl.DataFrame:
    """Gather rows in batches, since a row takes far more memory as Python strings than in a frame."""
    rows, frames = iter(statements), [pl.DataFrame(schema=SCHEMA)]
    while batch := list(islice(rows, 50_000)):
        frames.append(pl.DataFrame(list(zip(*batch, strict=True)), SCHEMA, orient="col"))
    return pl.concat(frames)


def only(values: pl.Expr, wanted: Sequence[str]) -> pl.Expr:
    """Whether each value is one that a filter asks for, in any letter case. An empty filter asks for all."""
    return values.str.to_lowercase().is_in([each.lower() for each in wanted]) if wanted else pl.lit(True)
