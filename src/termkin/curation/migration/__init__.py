"""Carrying mappings to a new release of their ontology."""

from collections.abc import Iterable

import polars as pl

from termkin.curation.migration.advice import advise
from termkin.curation.migration.following import follow
from termkin.curation.migration.outcomes import Outcome
from termkin.curation.migration.remarks import respelled
from termkin.curation.migration.result import Migration
from termkin.errors import InputError
from termkin.formats.files import File
from termkin.formats.mappings import MappingFile, read_mapping_file
from termkin.formats.naming import located, names_of, terms_at
from termkin.formats.ontologies import load
from termkin.mapping.mapper import Mapper
from termkin.ontology import Ontology

__all__ = ["Migration", "Outcome", "migrate"]


def migrate(
    mappings: File | MappingFile,
    to: Mapper | Ontology | File | Iterable[Ontology | File],
    *,
    old: Ontology | File | None = None,
    column: str | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
) -> Migration:
    """Follow replacements and merges, flag the terms that have none, and point out better ones.

    :param mappings: Any file that `read_mappings` reads, which `column`, `id_column` and `sheet` are for.
    :param to: The new release, or a `Mapper` for it, whose settings then shape the suggestions.
    :param old: The release that the mappings were made against. It tells which terms are new or revised.
    """
    if not isinstance(mappings, MappingFile):
        mappings = read_mapping_file(mappings, column=column, id_column=id_column, sheet=sheet)
    if (original := mappings.original) is None:
        raise InputError("only mappings that were read from a file can be migrated")
    mapper = to if isinstance(to, Mapper) else Mapper(to)
    before = None if old is None else load(old)
    lines = mappings.lines.with_columns(
        pl.col("line").fill_null(pl.int_range(pl.len(), dtype=pl.UInt32)),
        subject=pl.coalesce("subject_id", "text").fill_null(""),
    )
    lines = follow(lines, mapper.ontology, before)
    if len(named := lines.drop_nulls("id")):
        theirs = f"{original.path}: its terms, such as {named['id'][0]}, are not from"
        if (named["outcome"] == Outcome.FOREIGN).all():
            raise InputError(f"{theirs} {names_of(mapper.ontology)}")
        if before is not None and (located(before, named["id"], named["iri"]) < 0).all():
            raise InputError(f"{theirs} {names_of(before)}; check --from")
    return Migration(
        mappings, original, mapper.ontology, _spelled_out(advise(lines, mapper, before), mapper.ontology)
    )


def _spelled_out(lines: pl.DataFrame, new: Ontology) -> pl.DataFrame:
    """`spelled` is the new id as the file would write it."""
    terms = terms_at(new, lines["term"])
    lines = lines.with_columns(
        new_id=terms["id"],
        new_iri=terms["iri"],
        new_label=terms["label"],
        release=pl.Series([source.release for source in new.sources]).gather(terms["source"]),
        **{
            f"suggested_{field}s": pl.col("suggestions").list.eval(
                pl.element().replace_strict(pl.int_range(len(new), eager=True), new.terms[field])
            )
            for field in ("id", "label")
        },
    )
    moved = lines.filter("followed").select("id", "new_id", "new_iri").unique()
    moved = moved.with_columns(
        spelled=pl.Series([respelled(*move) for move in moved.rows()], dtype=pl.String)
    )
    return lines.join(moved.drop("new_iri"), on=["id", "new_id"], how="left", maintain_order="left").drop(
        "heirs", "suggestions"
    )
