"""The one type that every ontology and vocabulary is read into."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import polars as pl

from termkin.ontology.hierarchy import Hierarchy


class Scope(StrEnum):
    """What a name is to its term, strongest first. `SYNONYM` is a synonym of unstated scope."""

    LABEL = "label"
    EXACT = "exact"
    SYNONYM = "synonym"
    RELATED = "related"
    NARROW = "narrow"
    BROAD = "broad"


@dataclass(frozen=True)
class Source:
    """Which ontology, and which release of it. `release` falls back on a digest of the file."""

    name: str
    release: str
    iri: str | None = None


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


@dataclass(frozen=True, eq=False, repr=False)
class Ontology:
    """Four tables, in which a term is known by its row in `terms`.

    `names` holds labels and synonyms, sorted by term and scope. `links` holds `is_a`, `part_of`,
    `disjoint_with` and other relations. `annotations` holds `xref`, `alt_id`, `replaced_by`, `consider`,
    `semantic_type` and other properties. `fingerprint` changes whenever the content does.
    """

    terms: pl.DataFrame
    names: pl.DataFrame
    links: pl.DataFrame
    annotations: pl.DataFrame
    sources: tuple[Source, ...]
    fingerprint: str

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def hierarchy(self) -> Hierarchy:
        is_a = self.links.filter(pl.col("relation") == "is_a")
        return Hierarchy.from_edges(is_a["subject"].to_numpy(), is_a["object"].to_numpy(), len(self))
