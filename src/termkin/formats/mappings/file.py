"""A mapping file as it was read, and the way from it back to `Mappings`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from termkin.formats.mappings.lines import REMARKS, complete
from termkin.formats.naming import NAMESPACE, bare_ids, located, terms_at
from termkin.formats.tables.columns import column_key
from termkin.ontology import Ontology, Source
from termkin.ontology.identifiers import curies, iris
from termkin.results import (
    ANSWER_SCHEMA,
    DECISION_SCHEMA,
    MATCH_SCHEMA,
    SUBJECT_SCHEMA,
    Mappings,
    Status,
)

NO_ANSWER = "the file gives no term"
# What Usagi and SSSOM say of a subject rather than of its mapping.
_OWN_COLUMNS = rf"addinfo:.*|sourcefrequency|ext(?!({'|'.join(['status', 'role', 'reason', *REMARKS])})$).+"
_SUBJECT = ("subject_id", "subject_iri", "subject_source", "subject_release")


@dataclass(frozen=True, eq=False)
class Original:
    """The file itself, for editing in place. `frame` is its whole table, unless it is XML or JSON."""

    path: Path
    data: bytes
    format: str
    frame: pl.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class MappingFile:
    """`table` holds the user's own columns, with a row for each `row` of `lines` and any that has no line.

    `column` holds its texts and `code_column` its codes. A plain table is in no mapping format.
    """

    lines: pl.DataFrame
    table: pl.DataFrame
    column: str
    code_column: str | None = None
    is_plain: bool = False
    original: Original | None = None

    @classmethod
    def of_subjects(cls, found: pl.DataFrame, frame: pl.DataFrame | None = None) -> Self:
        """For the formats with a line for each mapping. `found` may say which `line` of `frame` each was."""
        lines, first = complete(found), found["row"].is_first_distinct()
        subjects = lines.filter(first)
        own = []
        if frame is not None and "line" in found.columns:
            kept = (cells for cells in frame if re.fullmatch(_OWN_COLUMNS, column_key(cells.name)))
            own = [cells.gather(found["line"].filter(first)) for cells in kept]
        if subjects["subject_source"].count():
            table = subjects.select(
                bare_ids(subjects["subject_id"]),
                subject_label="text",
                subject_ontology=_ontology_name(),
            )
            return cls(lines, table.hstack(own), "subject_label")
        ids = subjects["subject_id"].str.strip_prefix(NAMESPACE)
        table = subjects.select("text").hstack(own)
        if ids.str.starts_with("text:").fill_null(True).all():
            return cls(lines, table, "text")
        codes = pl.select(code=pl.when(~ids.str.starts_with("text:")).then(bare_ids(ids, "code:")))
        return cls(lines, codes.hstack(table), "text", "code")

    def mappings(self, ontology: Ontology, subjects: Ontology | None = None) -> Mappings:
        """The file's answers, with ids spelled as in `ontology`. Obsolete and unknown terms stay as they are.

        Rows share an answer if their texts, codes and lines are the same. `subjects` names the subjects
        that an alignment gives only as ids.
        """
        lines = self.lines.sort("row", "rank", maintain_order=True)
        said = lines.group_by("row").agg(
            pl.col(*_SUBJECT, "status").sort_by("rejected", maintain_order=True).first(),
            pl.col("reason", *DECISION_SCHEMA).filter(~pl.col("rejected")).drop_nulls().first(),
            terms=(pl.col("chosen") & pl.col("id").is_not_null()).sum(),
            chosen=pl.col("chosen").any(),
            content=pl.struct(pl.exclude("row", "line")).hash().implode(),
        )
        code = pl.col(self.code_column) if self.code_column else pl.lit(None, pl.String)
        rows = self.table.select(text=pl.col(self.column).fill_null(""), code=code).with_row_index("row")
        rows = rows.join(said, on="row", how="left", maintain_order="left")
        rows = rows.with_columns(first=pl.col("row").min().over("text", "code", "content"))
        asked = rows.filter(pl.col("row") == pl.col("first")).with_row_index("answer")
        unstated = pl.when(pl.col("terms") == 0).then(pl.lit(Status.NONE.value))
        asked = asked.with_columns(
            status=pl.when("chosen").then(pl.coalesce("status", unstated)).fill_null(Status.REVIEW.value),
            reason=pl.when("chosen").then(pl.col("reason").fill_null("")).otherwise(pl.lit(NO_ANSWER)),
        )
        sources, about = ontology.sources, None
        lines = lines.drop("text").join(
            asked.select("row", "answer", "text"), on="row", maintain_order="left"
        )
        matches = _matches(lines.drop_nulls("id"), ontology)
        if asked["subject_source"].count():
            asked, sources = _named(asked, subjects), _with_sources_of(asked, subjects, sources)
            about = _subjects(asked, matches, ontology)
        remarks = [field for field in REMARKS[1:] if matches[field].count()]
        decisions, rejections = asked.select(*DECISION_SCHEMA), matches.filter("rejected")
        return Mappings(
            rows["first"].rank("dense").cast(pl.UInt32) - 1,
            asked.select(*ANSWER_SCHEMA),
            matches.filter(~pl.col("rejected")).select(*MATCH_SCHEMA, *remarks),
            sources,
            "imported",
            about,
            decisions=decisions if any(cells.count() for cells in decisions) else None,
            rejections=rejections.select(*MATCH_SCHEMA, *DECISION_SCHEMA) if len(rejections) else None,
        )


def described(lines: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """With the `id`, `label`, `iri` and `ontology` of each term. One that it lacks keeps its own."""
    ids = bare_ids(lines["id"])
    terms = terms_at(ontology, located(ontology, ids, lines["iri"]))
    return lines.with_columns(
        id=terms["id"].fill_null(curies(ids)),
        label=pl.coalesce(terms["label"], "label"),
        iri=pl.when(terms["id"].is_null()).then(pl.coalesce("iri", iris(ids))).otherwise(terms["iri"]),
        ontology=pl.Series([source.name for source in ontology.sources]).gather(terms["source"].fill_null(0)),
    )


def _matches(lines: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    is_part = pl.col("text").str.contains(pl.col("part"), literal=True)
    start = pl.when(is_part).then(pl.col("text").str.split(pl.col("part")).list.first().str.len_chars())
    matches = described(lines, ontology).with_columns(
        matched_scope=pl.lit(None, pl.String),
        span_start=start,
        span_end=start + pl.col("part").str.len_chars(),
    )
    return matches.sort("answer", ~pl.col("chosen"), maintain_order=True)


def _ontology_name() -> pl.Expr:
    source = pl.col("subject_source")
    return source.str.extract(r"[/:]([^/:#]+?)(\.owl|\.obo)?[/#]?$").fill_null(source).forward_fill()


def _named(asked: pl.DataFrame, subjects: Ontology | None) -> pl.DataFrame:
    """A subject without a label goes by the end of its id."""
    ids = bare_ids(asked["subject_id"].fill_null(""))
    text, iri = pl.col("text").replace("", None), pl.coalesce("subject_iri", iris(ids))
    if subjects is not None:
        terms = terms_at(subjects, located(subjects, ids, asked["subject_iri"]))
        text, iri = pl.coalesce(text, terms["label"]), pl.coalesce(terms["iri"], iri)
    tail = ids.str.replace(r"^.*[/#]", "")
    return asked.with_columns(subject_id=ids, subject_iri=iri, text=text.fill_null(tail))


def _with_sources_of(
    asked: pl.DataFrame, subjects: Ontology | None, targets: tuple[Source, ...]
) -> tuple[Source, ...]:
    stated = asked.drop_nulls("subject_source").unique("subject_source", keep="first", maintain_order=True)
    stated = stated.select(_ontology_name().alias("name"), "subject_release", "subject_source")
    loaded = {source.name: source for source in (subjects.sources if subjects else ())}
    return (
        *(
            loaded.get(name) or Source(name, release or "unknown", source if ":" in source else None)
            for name, release, source in stated.iter_rows()
            if all(name != target.name for target in targets)
        ),
        *targets,
    )


def _subjects(asked: pl.DataFrame, matches: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    targets = matches.select("answer", "ontology").unique("answer", keep="first")
    return (
        asked.join(targets, on="answer", how="left", maintain_order="left")
        .with_columns(
            subject_kind=pl.lit(None, pl.String),
            subject_ontology=_ontology_name(),
            target_ontology=pl.col("ontology").fill_null(ontology.sources[0].name),
            indirect=False,
        )
        .select(*SUBJECT_SCHEMA)
    )
