"""How files name terms and ontologies, with made-up IRIs for those that have none."""

from collections.abc import Iterable
from urllib.parse import quote, unquote

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.ontology import Ontology, Source

NAMESPACE = "urn:termkin:"
BARE_CODES = f"{NAMESPACE}term:"


def source_iri(source: Source) -> str:
    return source.iri or f"{NAMESPACE}ontology:{quote(source.name, safe='')}"


def releases_of(sources: Iterable[Source]) -> str:
    return "; ".join(f"{source.name} {source.release}" for source in sources)


def names_of(ontology: Ontology) -> str:
    return " or ".join(source.name for source in ontology.sources)


def quoted(cells: pl.Series) -> pl.Series:
    """The cells as they can stand in an IRI."""
    odd = cells.filter(cells.str.contains(r"[^A-Za-z0-9_.-]")).unique()
    return cells.replace(odd, pl.Series([quote(cell, safe="") for cell in odd], dtype=pl.String))


def code_iri(code: str) -> str:
    return BARE_CODES + quote(code, safe="")


def bare_ids(ids: pl.Series, namespace: str = BARE_CODES) -> pl.Series:
    """With the made-up IRIs turned back into codes."""
    made_up = ids.filter(ids.str.starts_with(namespace)).unique()
    return ids.replace({each: unquote(each.removeprefix(namespace)) for each in made_up})


def located(ontology: Ontology, ids: pl.Series, iris: pl.Series | None = None) -> Ints:
    """The position of each term by its id, or else by the IRI that the file gives it, or else -1."""
    positions = ontology.positions(bare_ids(ids))
    if iris is not None:
        positions[positions < 0] = ontology.positions(iris.filter(positions < 0))
    return positions.astype(np.int64)


def terms_at(ontology: Ontology, positions: Ints | pl.Series) -> pl.DataFrame:
    """The terms' rows, which are null for -1 or null."""
    return ontology.terms.select(pl.all().gather(pl.Series(positions).cast(pl.Int64).replace(-1, None)))
