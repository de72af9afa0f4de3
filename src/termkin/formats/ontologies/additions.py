"""Names to add to a vocabulary, as a copy of its table or as a ROBOT template.

Additions have a name's `text`, `scope` and `status`, and its concept's `id` and `term`, which is -1 for a new
one. The label of a new concept has the position of its `parent`, or -1. A name may have any of the columns
of MRCONSO, and a semantic type in `STY`.
"""

from collections.abc import Mapping
from pathlib import Path

import polars as pl
from polars import col

from termkin.formats.ontologies import companions, term_tables
from termkin.formats.plain_tables import write_table
from termkin.formats.tables import find_column
from termkin.ontology import Ontology, Scope

IS_LABEL = col("scope") == Scope.LABEL.value
HAS_PARENT = col("parent") >= 0


def edges_beside(path: Path) -> Path:
    """Where a table's edges are found without being named."""
    name = companions.stem(path)
    return path.with_name(f"{name}_parents{path.name.removeprefix(name)}")


def write_template(additions: pl.DataFrame, ontology: Ontology, output: Path) -> None:
    """ROBOT passes over the last column, whose second row is empty."""
    iris = ontology.terms["iri"].fill_null(ontology.terms["id"])
    texts = col("text").str.replace_all("\\", "\\\\", literal=True)  # ROBOT takes a backslash for an escape.
    rows = additions.select(
        id=_at(iris, additions["term"]).fill_null(additions["id"]),
        label=pl.when(IS_LABEL).then(texts),
        exact_synonym=pl.when(~IS_LABEL).then(texts),
        parent=_at(iris, additions["parent"]),
        status="status",
    )
    template = [("ID", "LABEL", "A oboInOwl:hasExactSynonym", "SC %", None)]
    write_table([pl.DataFrame(template, rows.schema, orient="row"), rows], output)


def write_table_copy(
    additions: pl.DataFrame, ontology: Ontology, path: Path, edges: Path | None, output: Path
) -> None:
    """Every row and column stays. Names go in the column of synonyms if there is one, or else in new rows."""
    table, id, label = term_tables.term_table(path)
    # The table's own spelling of each id.
    spelled = pl.DataFrame({"term": ontology.positions(table[id]), "id": table[id]}).unique(
        "term", keep="first"
    )
    ids = ontology.terms["id"].clone().scatter(*spelled.filter(col("term") >= 0))
    additions = additions.with_columns(
        id=_at(ids, additions["term"]).fill_null(additions["id"]), parent=_at(ids, additions["parent"])
    )
    rest = table.drop(id, label)
    lists = find_column(rest, term_tables.LISTS["exact"] + term_tables.LISTS["synonym"])
    is_listed = ~IS_LABEL & ~col("text").str.contains("[|;]") & pl.lit(lists is not None)
    cells = {
        id: col("id"),
        label: col("text"),
        find_column(rest, term_tables.SCOPE): col("scope"),
        find_column(rest, term_tables.SOURCE): col("SAB"),
        find_column(rest, term_tables.CODE): col("CODE"),
        find_column(rest, term_tables.TYPE): pl.when(IS_LABEL).then("STY"),
        find_column(rest, term_tables.PARENT): col("parent"),
    }
    table = _appended(table, additions.filter(~is_listed), cells)
    if lists is not None:
        separator = term_tables.list_separator(table[lists])
        added = additions.filter(is_listed).group_by("id").agg(col("text").str.join(separator))
        more = pl.when(col(id).is_first_distinct()).then(col(id).replace_strict(*added, default=None))
        table = table.with_columns(pl.concat_str(lists, more, separator=separator, ignore_nulls=True))
    write_table([table], output)
    if edges:
        links, child, parent, relation = term_tables.edge_table(edges)
        cells = {child: col("id"), parent: col("parent"), relation: pl.lit("is_a")}
        write_table([_appended(links, additions.drop_nulls("parent"), cells)], edges_beside(output))


def _at(values: pl.Series, positions: pl.Series) -> pl.Series:
    return values.gather(positions.replace(-1, None))


def _appended(table: pl.DataFrame, rows: pl.DataFrame, cells: Mapping[str | None, pl.Expr]) -> pl.DataFrame:
    """`cells` fills the columns that the table has."""
    added = rows.select(value.alias(column) for column, value in cells.items() if column is not None)
    return pl.concat([table, added], how="diagonal")
