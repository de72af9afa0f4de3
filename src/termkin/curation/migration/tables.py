"""Migrating a table in place, so that all else in it stays as its curators left it."""

import re
from collections import defaultdict

import polars as pl

from termkin.curation.migration.outcomes import IS_FLAGGED, Outcome
from termkin.curation.migration.remarks import remarks
from termkin.formats.mappings.appended import answer_prefix
from termkin.formats.tables import find_column
from termkin.ontology import Ontology
from termkin.text.normalise import normalise

# The other columns that describe a term, and the annotations that fill them.
_ANNOTATED = {"omop": {"target_vocabulary_id": "vocabulary_id"}, "usagi": {"domainId": "semantic_type"}}


def migrated_table(format: str, frame: pl.DataFrame, targets: pl.DataFrame, new: Ontology) -> pl.DataFrame:
    """`frame` with the new ids, labels and release, and the migration's columns after its own."""
    said = remarks(targets, "line", len(frame))
    if format == "sssom":
        said = said.rename(lambda name: f"ext_{name}")
    old_ids = said.columns[2]
    if earlier := find_column(frame, old_ids):
        both = pl.concat_str(frame[earlier], old_ids, separator="|", ignore_nulls=True)
        said = said.with_columns(both.replace("", None).alias(old_ids))
    frame = frame.drop(filter(None, (find_column(frame, name) for name in said.columns)))
    frame = _with_cells(frame, _new_cells(format, frame, targets, new))
    return _with_release(format, frame, targets, new).hstack(said)


def _new_cells(
    format: str, frame: pl.DataFrame, targets: pl.DataFrame, new: Ontology
) -> dict[str, dict[int, str | None]]:
    cells = defaultdict[str, dict[int, str | None]](dict)
    is_plain, iri_column = format == "plain", find_column(frame, "Mapped Term IRI")

    def put(column: str | None, line: int, before: str | None, after: str, separators: str) -> None:
        """A cell of a plain table may list several terms."""
        if column and before and (cell := cells[column].get(line) or frame[column][line]):
            item = rf"(^|[{separators}])(\s*){re.escape(before.strip())}(?=\s*($|[{separators}]))"
            cells[column][line] = (
                re.sub(item, lambda found: found[1] + found[2] + after, cell) if is_plain else after
            )

    # A plain table's labels may be its curators' own words, so they change only with the id.
    is_renamed = (normalise(targets["label"]) != normalise(targets["new_label"])) & (not is_plain)
    changed = targets.filter(pl.col("followed") | is_renamed, pl.col("term").is_not_null())
    for target in changed.iter_rows(named=True):
        line = target["line"]
        put(target["label_column"], line, target["label"], target["new_label"], "|")
        if target["followed"]:
            put(target["id_column"], line, target["id"], target["spelled"], r"|,;\s")
            if format == "text2term":
                put(iri_column, line, target["id"], target["new_iri"] or target["new_id"], "|")
    for title, key in _ANNOTATED.get(format, {}).items():
        if column := find_column(frame, title):
            values = new.annotations.filter(key=key).with_columns(pl.col("term").cast(pl.Int64))
            cells[column] = dict(
                changed.filter("followed").join(values, on="term").select("line", "value").rows()
            )
    return cells


def _with_cells(frame: pl.DataFrame, cells: dict[str, dict[int, str | None]]) -> pl.DataFrame:
    return frame.with_columns(
        frame[column].clone().scatter(list(new), pl.Series(list(new.values()), dtype=pl.String))
        for column, new in cells.items()
        if new
    )


def _with_release(format: str, frame: pl.DataFrame, targets: pl.DataFrame, new: Ontology) -> pl.DataFrame:
    """A row whose term could not be carried over keeps the release in which it was valid."""
    title = "object_source_version"
    if format == "appended":
        title = f"{answer_prefix(frame)}ontology_release"
    if format not in ("sssom", "appended") or not (column := find_column(frame, title)):
        return frame
    is_behind = (IS_FLAGGED | (pl.col("outcome") == Outcome.FOREIGN)) & (
        pl.col("chosen") | (format == "sssom")
    )
    current = targets.filter(~is_behind.any().over("line")).unique("line", keep="first")
    releases = current["release"].fill_null("; ".join(source.release for source in new.sources))
    return _with_cells(frame, {column: dict(zip(current["line"], releases, strict=True))})
