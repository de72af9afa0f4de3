"""Statements as files make them, to statements in termkin's own words."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from polars import col

from termkin.formats.ontologies import properties
from termkin.formats.ontologies.statements import SCHEMA
from termkin.ontology import Scope
from termkin.ontology.building import numbered
from termkin.ontology.identifiers import curies

LABELS = ("preferred_label", "label")
NAMES = ("preferred_label", *(scope.value for scope in Scope))
REFERENCES = ("xref", "alt_id", "replaced_by", "consider")
OTHER = "other"  # Stands for all the predicates that termkin keeps without understanding them.

_UNDERSTOOD = [
    *NAMES,
    *REFERENCES,
    "kind",
    "link",
    "definition",
    "obsolete",
    "iri",
    "id",
    "release",
    "imports",
]
_NONE = pl.DataFrame(schema=SCHEMA).drop("language").cast({"subject": pl.UInt32})


@dataclass(frozen=True)
class Facts:
    """Statements by predicate. A subject is a row of `resources`, which holds its `id` and any `iri`."""

    resources: pl.DataFrame
    by_predicate: dict[str, pl.DataFrame]

    def of(self, *predicates: str) -> pl.DataFrame:
        """The statements with each of the predicates in turn."""
        return pl.concat(self.by_predicate.get(predicate, _NONE) for predicate in predicates)

    def first(self, *predicates: str) -> pl.Series:
        """For each resource, the first value stated with the earliest of the predicates, or null."""
        return firsts(self.of(*predicates), "subject", len(self.resources))


def firsts(statements: pl.DataFrame, key: str, count: int) -> pl.Series:
    """For each number below `count`, the value of the first statement that has it as its `key`, or null."""
    first = statements.filter(col(key).is_first_distinct())
    return pl.repeat(None, count, dtype=pl.String, eager=True).scatter(first[key], first["value"])


def normalise(statements: pl.DataFrame, language: str) -> Facts:
    """One spelling for each id and predicate, tidy text, and one language wherever it has a label."""
    written = statements["subject"].unique(maintain_order=True)
    spellings = pl.DataFrame({"id": curies(written), "iri": written}).filter(
        col("id") != "", col("iri") != ""
    )
    spellings = spellings.with_columns(written="iri", iri=pl.when(col("iri").str.contains("://")).then("iri"))
    resources = spellings.group_by("id", maintain_order=True).agg(col("iri").first(ignore_nulls=True))
    rows = spellings.select(numbered("id", resources["id"])).to_series()
    statements = statements.with_columns(
        col("subject").replace_strict(spellings["written"], rows, default=None, return_dtype=pl.UInt32),
        _each(statements["predicate"], properties.meaning),
    )
    if statements["language"].count():
        statements = _in_language(statements, language)

    by_predicate = {}
    statements = statements.drop("language").drop_nulls("subject")
    key = pl.when(col("predicate").is_in(_UNDERSTOOD)).then("predicate").otherwise(pl.lit(OTHER)).alias("key")
    for (predicate,), group in statements.group_by(key):
        values = _tidied(group["value"])
        group = group.with_columns(curies(values) if predicate in ("link", *REFERENCES) else values)
        if predicate in NAMES:
            group = group.with_columns(_each(group["qualifier"], properties.synonym_type))
        by_predicate[predicate] = group.filter(col("value") != "")
    return Facts(resources, by_predicate)


def _each(values: pl.Series, convert: Callable[[str], str]) -> pl.Series:
    return values.replace({value: convert(value) for value in values.drop_nulls().unique()})


def _tidied(texts: pl.Series) -> pl.Series:
    untidy = texts.str.contains(r"^\s|\s$|\s\s|[^\S ]").arg_true()
    if untidy.is_empty():
        return texts
    return texts.scatter(untidy, texts.gather(untidy).str.strip_chars().str.replace_all(r"\s+", " "))


def _in_language(statements: pl.DataFrame, language: str) -> pl.DataFrame:
    """The wanted language first. Other languages stay only where a term has no label in it."""
    tag = col("language").str.to_lowercase()
    rank = (
        pl.when((tag == language) | tag.str.starts_with(f"{language}-"))
        .then(0)
        .when(tag.is_null())  # Nearly always English.
        .then(int(language != "en"))
        .when(tag.is_in(["la", "lat"]))  # Anatomists use Latin whatever their language.
        .then(2)
        .otherwise(3)
    )
    ranked = statements.with_columns(rank=rank)
    labelled = ranked.filter(col("rank") < 2, col("predicate").is_in(LABELS))["subject"].implode()
    kept = ranked.filter((col("rank") < 3) | ~col("subject").is_in(labelled))
    return kept.sort("rank", maintain_order=True).drop("rank")
