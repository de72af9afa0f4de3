"""Plain tables of terms and of the edges between them."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.ontologies.statements import Document, Filters, Problems, only, state
from termkin.formats.tables import find_column, read_table
from termkin.formats.tables.columns import ColumnError
from termkin.ontology import Scope

_ID = ["id", "curie", "term_id", "class_id", "concept_id", "identifier", "code", "cui", "iri", "uri"]
_LABEL = ["label", "preferred_label", "pref_label", "name", "term", "text", "concept_name", "title"]
_DEFINITION = ["definition", "definitions", "def", "description"]
PARENT = ["parents", "parent", "parent_id", "parent_ids", "parent_code", "is_a", "subclass_of", "broader"]
TYPE = ["semantic_type", "semantic_types"]
SCOPE = ["scope", "kind"]
SOURCE = ["source", "sab"]
CODE = ["source_code", "code"]
LISTS = {
    "synonym": ["synonyms", "synonym", "aliases", "alt_labels"],
    **{scope: [f"{scope}_synonyms", f"{scope}_synonym"] for scope in ("exact", "related", "narrow", "broad")},
    "xref": ["xrefs", "xref"],
    "alt_id": ["alt_ids", "alt_id"],
    "replaced_by": ["replaced_by"],
    "semantic_type": TYPE,
}
_SINGLES = {"iri": ["iri", "uri"], "obsolete": ["obsolete", "is_obsolete", "deprecated"]}
_IS_A = r"(?i)^(is[ _-]?a|(rdfs:)?sub_?class_?of|(skos:)?broader|)$"


def term_table(path: Path) -> tuple[pl.DataFrame, str, str]:
    """The table, and its columns of ids and labels."""
    table = read_table(path, expected=[*_ID, *_LABEL])
    return table, _needed(table, _ID, path), _needed(table, [*_LABEL, "description"], path)


def read(path: Path, edges: Path | None, filters: Filters) -> Document:
    table, id, label = term_table(path)
    for wanted, names, noun in ((filters.sources, SOURCE, "source"), (filters.types, TYPE, "type")):
        if wanted:
            values = _split(table[_needed(table, names, path)])
            table = table.filter(values.list.eval(only(pl.element(), wanted)).list.any())
            if table.is_empty():
                raise InputError(f"{path}: no term is of the {noun} {' or '.join(wanted)}")
    problems = Problems()
    nameless = (col(id).fill_null("").str.strip_chars() == "") & (col(label).fill_null("") != "")
    problems.add(table.select(nameless.arg_true() + 1).to_series(), "skipped, as it has no id", unit="row")
    frames = list(_terms(table, id, label))
    if edges:
        links = _edges(edges)
        if filters.sources or filters.types:
            kept = table[id].implode()
            links = links.filter(col("subject").is_in(kept), col("value").is_in(kept))
        frames.append(links)
    return Document(pl.concat(frames), problems)


def _terms(table: pl.DataFrame, id: str, label: str) -> Iterator[pl.DataFrame]:
    yield state(table.unique(id, keep="first", maintain_order=True), id, "kind", pl.lit("class"))
    scope = pl.lit("label")
    if (kind := find_column(table, SCOPE)) is not None:
        stated = col(kind).str.strip_chars().str.to_lowercase()
        scope = (
            pl.when(stated.is_in([scope.value for scope in Scope])).then(stated).otherwise(pl.lit("synonym"))
        )
    yield state(table, id, scope, col(label))

    rest = table.drop(label)
    for predicate, names in (_SINGLES | {"definition": _DEFINITION}).items():
        if (column := find_column(rest, names)) is not None:
            yield state(table, id, predicate, col(column))
    if (code := find_column(rest.drop(id), CODE)) is not None:
        source = find_column(rest, SOURCE)
        yield state(table, id, "xref", source_codes(table[code], table[source] if source else None))
    for predicate, names in LISTS.items():
        if (column := find_column(rest, names)) is not None:
            yield state(table.select(id, _split(table[column])).explode(column), id, predicate, col(column))
    if (column := find_column(rest, PARENT)) is not None:
        parents = table.select(id, _split(table[column])).explode(column)
        # A parent is an id, a label, or several ids with commas between them.
        by_label = table.filter(col(label).is_unique(), ~col(label).is_in(table[id].implode()))
        named = col(column).replace(by_label[label], by_label[id])
        several = (
            pl.when(named.is_in(table[id].implode())).then(named).otherwise(named.str.replace_all(",", "|"))
        )
        yield state(
            parents.with_columns(several.str.split("|")).explode(column), id, "link", col(column), "is_a"
        )


def edge_table(path: Path) -> tuple[pl.DataFrame, str, str, str | None]:
    """The table, and its columns of children, parents and relations."""
    table = read_table(path, expected=["child", *PARENT])
    child = _needed(table, ["child", "child_id", "subject", "subject_id", *_ID], path)
    parent = _needed(table, [*PARENT, "object", "object_id"], path)
    return table, child, parent, find_column(table, ["relation", "predicate", "relationship"])


def _edges(path: Path) -> pl.DataFrame:
    table, child, parent, column = edge_table(path)
    relation = pl.lit("is_a") if column is None else col(column).fill_null("").str.strip_chars()
    relation = relation.str.replace(_IS_A, "is_a")
    predicate = pl.when(relation == "replaced_by").then(relation).otherwise(pl.lit("link"))
    return state(table, child, predicate, col(parent), relation)


def _needed(table: pl.DataFrame, names: list[str], path: Path) -> str:
    if (column := find_column(table, names)) is None:
        raise ColumnError(f'{path}: not an ontology, nor a table with a column "{names[0]}"', table)
    return column


def source_codes(codes: pl.Series, sources: pl.Series | None) -> pl.Expr:
    """Each code behind the name of its source, if that is stated."""
    code, source = pl.lit(codes).str.strip_chars(), pl.lit(sources, pl.String).str.strip_chars()
    return (
        pl.when(source != "", ~code.str.starts_with(source + ":")).then(source + ":" + code).otherwise(code)
    )


def list_separator(cells: pl.Series) -> str:
    """Names may hold semicolons, so those separate only where no cell has a pipe."""
    return "|" if cells.str.contains("|", literal=True).any() else ";"


def _split(cells: pl.Series) -> pl.Series:
    separator = list_separator(cells)
    return (
        cells.str.replace_all("\n", separator).str.split(separator).list.eval(pl.element().str.strip_chars())
    )
