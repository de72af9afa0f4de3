"""Part of an ontology, with the hierarchy among its classes intact."""

import numpy as np
import polars as pl

from termkin.arrays import Bools
from termkin.ontology.hierarchy import Hierarchy
from termkin.ontology.ontology import Ontology
from termkin.ontology.schema import Tables
from termkin.storage import digest


def pruned(ontology: Ontology, kept: Bools) -> Ontology:
    """Only the kept terms, in order. A term whose parent goes takes that parent's nearest kept ancestors."""
    direct = ontology.hierarchy.parents
    children, parents = direct.rows, direct.values
    through = Hierarchy.from_edges(children[~kept[children]], parents[~kept[children]], len(kept)).ancestors
    reached = through.take(parents[kept[children]])
    is_a = pl.DataFrame({"subject": children[kept[children]][reached.rows], "object": reached.values})
    links = pl.concat(
        [is_a.with_columns(relation=pl.lit("is_a")), ontology.links.filter(pl.col("relation") != "is_a")],
        how="diagonal_relaxed",
    )
    positions = pl.Series(np.cumsum(kept) - 1).scatter(np.flatnonzero(~kept), None)

    def moved(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
        return table.with_columns(positions.gather(table[name]).alias(name) for name in columns).drop_nulls(
            columns
        )

    tables = Tables(
        ontology.terms.filter(kept),
        moved(ontology.names, "term"),
        moved(links, "subject", "object"),
        moved(ontology.annotations, "term"),
    )
    return Ontology(*tables.tidy(), ontology.sources, digest(ontology.fingerprint, kept.tobytes()))
