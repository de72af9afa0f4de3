"""The one type that every ontology and vocabulary is read into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints, Ragged, marked
from termkin.errors import InputError
from termkin.ontology import building
from termkin.ontology.hierarchy import Hierarchy
from termkin.ontology.lookup import Lookup
from termkin.ontology.schema import Scope, Source, Synonym, Tables, Term
from termkin.storage import digest


@dataclass(frozen=True, eq=False, repr=False)
class Ontology:
    """Four tables, in which a term is known by its row in `terms`, its position.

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

    @classmethod
    def from_frames(
        cls, names: pl.DataFrame, edges: pl.DataFrame | None = None, *, name: str = "ontology"
    ) -> "Ontology":
        """Build one from `names` (id, scope, text) and is-a `edges` (child, parent).

        Ids are kept as given, in order of first appearance. A term's strongest name is its label.
        """
        if edges is None or edges.is_empty():
            edges = pl.DataFrame(schema={"child": pl.String, "parent": pl.String})
        tables = building.from_frames(names, edges)
        fingerprint = building.content_digest(tables)
        return cls(*tables, (Source(name, fingerprint[:12]),), fingerprint)

    @classmethod
    def merge(cls, parts: Sequence["Ontology"]) -> "Ontology":
        """Several ontologies as one, the first preferred.

        An id that several hold belongs to the first in which it is live, and pools their names and links.
        """
        if not parts:
            raise InputError("no ontology was given")
        if len(parts) == 1:
            return parts[0]
        tables, sources = [], list[Source]()
        for part in parts:
            terms = part.terms.with_columns(pl.col("source") + len(sources))
            tables.append(Tables(terms, part.names, part.links, part.annotations))
            sources += part.sources
        return cls(*building.merge(tables), tuple(sources), digest(*(part.fingerprint for part in parts)))

    def __len__(self) -> int:
        return len(self.terms)

    def __repr__(self) -> str:
        releases = ", ".join(f"{source.name} {source.release}" for source in self.sources)
        return f"<Ontology {releases}: {self.live.sum():,} live terms>"

    def __iter__(self) -> Iterator[str]:
        return iter(self.terms["id"])

    def __contains__(self, id: str) -> bool:
        return bool(self.positions([id])[0] >= 0)

    def __getitem__(self, id: str) -> Term:
        position = self.position(id)
        names = self.names.filter(pl.col("term") == position, pl.col("scope") != Scope.LABEL).drop("term")
        edges = self.links.filter(subject=position)
        links = _grouped(edges["relation"], self.terms["id"].gather(edges["object"]))
        annotations = _grouped(*self.annotations.filter(term=position).drop("term"))
        row = self.terms.row(position, named=True)
        return Term(
            **row | {"source": self.sources[row["source"]]},
            synonyms=tuple(Synonym(text, Scope(scope), type) for text, scope, type in names.rows()),
            parents=links.get("is_a", ()),
            xrefs=annotations.get("xref", ()),
            replaced_by=annotations.get("replaced_by", ()),
            links=links,
            annotations=annotations,
        )

    @cached_property
    def hierarchy(self) -> Hierarchy:
        is_a = self.links.filter(pl.col("relation") == "is_a")
        return Hierarchy.from_edges(is_a["subject"].to_numpy(), is_a["object"].to_numpy(), len(self))

    @cached_property
    def live(self) -> Bools:
        """Which terms can be an answer: classes that have a name and are not obsolete."""
        return self.terms.select(building.IS_LIVE).to_series().to_numpy()

    @cached_property
    def is_context(self) -> Bools:
        """Which terms the ontology marks with `use_in_alignment` false."""
        flags = self.annotations.filter(pl.col("value").str.to_lowercase() == "false", key="use_in_alignment")
        return marked(len(self), flags["term"].to_numpy())

    @cached_property
    def alignable(self) -> Bools:
        return self.live & ~self.is_context

    def positions(self, ids: Iterable[str | None]) -> Ints:
        """The position of each term, or -1. An id may be an IRI, an alternative id or another spelling."""
        given = ids if isinstance(ids, pl.Series) else pl.Series(list(ids), dtype=pl.String)
        return self._lookup.find(given.cast(pl.String))

    def position(self, id: str) -> int:
        if (position := int(self.positions([id])[0])) < 0:
            raise InputError(f"{id}: no such term in {' or '.join(source.name for source in self.sources)}")
        return position

    def under(self, ids: str | Iterable[str]) -> Bools:
        """Which terms are among the given ones or descend from them."""
        roots = np.zeros(len(self), bool)
        roots[[self.position(id) for id in ([ids] if isinstance(ids, str) else ids)]] = True
        ancestors = self.hierarchy.ancestors
        return np.logical_or.reduceat(roots[ancestors.values], ancestors.offsets[:-1])

    @cached_property
    def successors(self) -> Ragged:
        """For each term, the live terms that stand for it today: itself, or the ends of its replacements."""
        replaced = self.annotations.filter(key="replaced_by")
        absorbed = self.annotations.filter(key="alt_id")
        old, new = replaced["term"].to_numpy(), self.positions(replaced["value"])
        merged = self.positions(absorbed["value"])
        unreplaced = ~np.isin(merged, old[new >= 0])
        old = np.concatenate([old, merged[unreplaced]])
        new = np.concatenate([new, absorbed["term"].to_numpy()[unreplaced]])
        followed = (old >= 0) & (new >= 0) & ~self.live[old]
        reached = Hierarchy.from_edges(old[followed], new[followed], len(self)).ancestors
        ends = self.live[reached.values]
        return Ragged.from_pairs(reached.rows[ends], reached.values[ends], len(self))

    def current(self, positions: Ints) -> Ints:
        """The first of each term's `successors`: itself if it is live, and -1 if it has none or is -1."""
        first = np.full(len(self) + 1, -1)  # The spare last place answers for -1.
        some = np.flatnonzero(self.successors.lengths)
        first[some] = self.successors.values[self.successors.offsets[some]]
        return first[positions]

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.terms, self.annotations)


def _grouped(keys: pl.Series, values: pl.Series) -> dict[str, tuple[str, ...]]:
    return {key: tuple(values.filter(keys == key)) for key in keys.unique(maintain_order=True)}
