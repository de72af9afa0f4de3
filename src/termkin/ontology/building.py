"""The tables of an ontology, from other tables."""

import hashlib
from collections.abc import Sequence

import polars as pl

from termkin.ontology.identifiers import iris
from termkin.ontology.schema import ANNOTATION_SCHEMA, Scope, Tables

IS_LIVE = (pl.col("kind") == "class") & ~pl.col("obsolete") & pl.col("label").is_not_null()


def numbered(column: str, ids: pl.Series) -> pl.Expr:
    """The position in `ids` of each id in the column, or null."""
    rows = pl.int_range(len(ids), dtype=pl.UInt32, eager=True)
    return pl.col(column).replace_strict(ids, rows, default=None, return_dtype=pl.UInt32)


def from_frames(names: pl.DataFrame, edges: pl.DataFrame) -> Tables:
    ids = pl.concat([names["id"], edges["child"], edges["parent"]]).unique(maintain_order=True)
    strongest = names.sort(pl.col("scope").cast(pl.Enum(Scope)), maintain_order=True)
    labels = strongest.unique("id", keep="first").select("id", label="text")
    terms = pl.DataFrame({"id": ids, "iri": iris(ids)}).join(labels, "id", "left", maintain_order="left")
    return Tables(
        terms.with_columns(definition=None, kind=pl.lit("class"), obsolete=False, source=0),
        names.with_columns(term=numbered("id", ids), type=None),
        edges.with_columns(
            subject=numbered("child", ids), relation=pl.lit("is_a"), object=numbered("parent", ids)
        ),
        pl.DataFrame(schema=ANNOTATION_SCHEMA),
    ).tidy()


def side_by_side(parts: Sequence[Tables]) -> Tables:
    """The parts one after another. Terms stay apart even if they have the same id."""
    shifted, offset = [], 0
    for terms, names, links, annotations in parts:
        term, ends = pl.col("term") + offset, pl.col("subject", "object") + offset
        names, annotations = names.with_columns(term), annotations.with_columns(term)
        shifted.append((terms, names, links.with_columns(ends), annotations))
        offset += len(terms)
    return Tables(*(pl.concat(tables, rechunk=True) for tables in zip(*shifted, strict=True)))


def merge(parts: Sequence[Tables]) -> Tables:
    """Pool the parts, whose `source` columns are already numbered as one."""
    apart = side_by_side(parts)
    copies = apart.terms.with_row_index("copy")
    preferred = copies.sort(~IS_LIVE, pl.col("label").is_null(), maintain_order=True)
    terms = (
        preferred.with_columns(pl.col("definition").first(ignore_nulls=True).over("id"))
        .unique("id", keep="first")
        .sort("copy")
    )
    position = copies.select(numbered("id", terms["id"])).to_series()
    # A copy that one ontology has retired lends nothing to the term that is live in another.
    lends = ~copies["obsolete"] | terms["obsolete"].gather(position)

    def pooled(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
        table = table.filter(lends.gather(table[columns[0]]))
        return table.with_columns(position.gather(table[column]).alias(column) for column in columns)

    return Tables(
        terms,
        pooled(apart.names, "term"),
        pooled(apart.links, "subject", "object"),
        pooled(apart.annotations, "term"),
    ).tidy()


def content_digest(tables: Tables) -> str:
    content = hashlib.sha256()
    for table in tables:
        for piece in table.iter_slices():
            content.update(piece.write_csv().encode())
    return content.hexdigest()[:32]
