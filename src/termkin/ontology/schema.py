"""The four tables of an ontology, and the small types that describe its parts."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import polars as pl


class Scope(StrEnum):
    """What a name is to its term, strongest first. `SYNONYM` is a synonym of unstated scope."""

    LABEL = "label"
    EXACT = "exact"
    SYNONYM = "synonym"
    RELATED = "related"
    NARROW = "narrow"
    BROAD = "broad"


IS_FIRM = pl.col("scope").is_in([Scope.LABEL, Scope.EXACT, Scope.SYNONYM])
"""The names that mean the same as their term."""


@dataclass(frozen=True)
class Source:
    """Which ontology, and which release of it. `release` falls back on a digest of the file."""

    name: str
    release: str
    iri: str | None = None


@dataclass(frozen=True)
class Synonym:
    """`type` is the ontology's own word for it, such as "abbreviation" or "layperson"."""

    text: str
    scope: Scope
    type: str | None = None


@dataclass(frozen=True)
class Term:
    """One term, for reading. Other terms appear as their ids."""

    id: str
    iri: str | None
    label: str | None
    definition: str | None
    kind: str
    obsolete: bool
    source: Source
    synonyms: tuple[Synonym, ...]
    parents: tuple[str, ...]
    xrefs: tuple[str, ...]
    replaced_by: tuple[str, ...]
    links: dict[str, tuple[str, ...]]
    annotations: dict[str, tuple[str, ...]]


TERM_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "iri": pl.String(),
        "label": pl.String(),
        "definition": pl.String(),
        "kind": pl.String(),  # "class", "object_property" or "data_property"
        "obsolete": pl.Boolean(),
        "source": pl.UInt16(),
    }
)
NAME_SCHEMA = pl.Schema(
    {"term": pl.UInt32(), "text": pl.String(), "scope": pl.Enum(Scope), "type": pl.String()}
)
LINK_SCHEMA = pl.Schema({"subject": pl.UInt32(), "relation": pl.String(), "object": pl.UInt32()})
ANNOTATION_SCHEMA = pl.Schema({"term": pl.UInt32(), "key": pl.String(), "value": pl.String()})


class Tables(NamedTuple):
    terms: pl.DataFrame
    names: pl.DataFrame
    links: pl.DataFrame
    annotations: pl.DataFrame

    def tidy(self) -> "Tables":
        """In schema and in order, without repeats. A term's label is its one name of scope `LABEL`."""
        terms, names, links, annotations = (
            table.select(pl.col(column).cast(dtype) for column, dtype in schema.items())
            for table, schema in zip(
                self, (TERM_SCHEMA, NAME_SCHEMA, LINK_SCHEMA, ANNOTATION_SCHEMA), strict=True
            )
        )
        own_label = pl.col("text").eq_missing(terms["label"].gather(names["term"]))
        demoted = pl.col("scope").replace(Scope.LABEL.value, Scope.EXACT.value)
        names = names.with_columns(
            scope=pl.when(own_label).then(pl.lit(Scope.LABEL, NAME_SCHEMA["scope"])).otherwise(demoted),
            type=pl.when(~own_label).then("type"),
        )
        return Tables(
            terms,
            names.sort("term", "scope", pl.col("type").is_null(), maintain_order=True).unique(
                ["term", "text"], keep="first", maintain_order=True
            ),
            links.filter((pl.col("subject") != pl.col("object")) | (pl.col("relation") != "is_a"))
            .unique(maintain_order=True)
            .sort("subject", maintain_order=True),
            annotations.unique(maintain_order=True).sort("term", maintain_order=True),
        )
