"""From a file of mappings, or of texts that have none yet, to the tables of a new review."""

import io
import warnings
from dataclasses import asdict, replace
from datetime import UTC, datetime

import polars as pl

from termkin.curation.review.history import IMPORT, as_lines
from termkin.curation.review.options import usable_terms
from termkin.errors import InputError, TermkinWarning
from termkin.formats.files import MAX_TEXT_LENGTH
from termkin.formats.mappings import MappingFile
from termkin.formats.mappings.file import NO_ANSWER, described
from termkin.formats.naming import names_of, releases_of
from termkin.formats.tables import require_column
from termkin.mapping.mapper import Mapper
from termkin.ontology import Ontology
from termkin.results import UNNAMED, Mappings, Status
from termkin.text.normalise import normalise

SEARCHED = 10
CANDIDATE_SCHEMA = pl.Schema(
    {"item": pl.Int64()}
    | dict.fromkeys(["origin", "id", "label", "relation"], pl.String())
    | dict.fromkeys(["confidence", "score"], pl.Float64())
    | dict.fromkeys(["matched_name", "matched_scope"], pl.String())
    | dict.fromkeys(["span_start", "span_end"], pl.Int64())
    | dict.fromkeys(["differences", "ancestor"], pl.String())
)
SUBJECT_COLUMNS = ("subject_id", "subject_iri", "subject_ontology", "target_ontology")


def check_ontology(candidates: pl.DataFrame, ontology: Ontology, name: object) -> None:
    ids = candidates["id"].unique(maintain_order=True)
    if len(ids) and (ontology.positions(ids) < 0).all():
        raise InputError(
            f"{name}: none of its terms, such as {ids[0]}, is in {names_of(ontology)}; check --to"
        )


def _check_labels(lines: pl.DataFrame, ontology: Ontology, name: object) -> None:
    """Ids that are row numbers, as `compare` may give, are found in any table."""
    sample = lines.drop_nulls(["id", "label"]).unique("id", maintain_order=True).head(500)
    labels = described(sample, ontology)["label"]
    if 2 * (normalise(labels) != normalise(sample["label"])).sum() > len(sample):
        message = (
            f"{name}: most of its terms have another label in {releases_of(ontology.sources)}; check --to"
        )
        warnings.warn(message, TermkinWarning, stacklevel=4)


def new_tables(
    file: MappingFile, source: dict[str, str | None], mapper: Mapper, subjects: Ontology | None
) -> dict[str, pl.DataFrame]:
    """`source` describes the file, as the table of that name does."""
    name, ontology = source["name"], mapper.ontology
    if file.table.is_empty():
        raise InputError(f"{name}: there is nothing to review")
    if code_column := source["code_column"]:
        file = replace(file, code_column=require_column(file.table, code_column, name))
    mappings = file.mappings(ontology, subjects)
    check_ontology(mappings.matches, ontology, name)
    _check_labels(file.lines, ontology, name)
    items = mappings.answers.select(pl.int_range(pl.len()).alias("item"), pl.all())
    if mappings.subjects is not None:
        items = items.hstack(mappings.subjects.select(SUBJECT_COLUMNS))
    listed = pl.when("chosen").then(pl.lit("answer")).otherwise(pl.lit("candidate"))
    candidates = as_candidates(mappings.matches.with_columns(item="answer", origin=listed))
    decisions = _decisions(mappings, items, ontology)
    if len(unmapped := items.filter(reason=NO_ANSWER)):
        found, more = search(mapper, unmapped)
        items = items.update(found.answers[found.rows].with_columns(unmapped["item"]), on="item")
        first = more.filter(pl.col("chosen")).with_columns(origin=pl.lit("answer"))
        candidates = candidates.join(first, on=["item", "id"], how="anti", maintain_order="left")
        candidates = pl.concat(map(as_candidates, (first, candidates, more)))
    file.table.write_parquet(own := io.BytesIO())
    source = source | {"text_column": file.column, "code_column": file.code_column}
    return {
        "source": pl.DataFrame([source]).with_columns(own_columns=pl.lit(own.getvalue())),
        "ontologies": pl.DataFrame(
            {"side": "target" if each in ontology.sources else "subject"} | asdict(each)
            for each in mappings.sources
        ),
        "items": items,
        "rows": mappings.rows.to_frame("item").with_row_index("row"),
        "candidates": candidates,
        "actions": new_action(1, IMPORT, str(name), ontology).head(len(decisions)),
        "decisions": decisions.with_columns(action=1),
    }


def new_action(
    number: int, kind: str, reviewer: str, ontology: Ontology, target: int | None = None
) -> pl.DataFrame:
    date, releases = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", releases_of(ontology.sources)
    action = {"action": number, "kind": kind, "reviewer": reviewer, "date": date, "releases": releases}
    return pl.DataFrame([action | {"target": target}], schema_overrides={"target": pl.Int64})


def search(mapper: Mapper, items: pl.DataFrame) -> tuple[Mappings, pl.DataFrame]:
    """What `mapper` makes of the items' texts, and the same as candidates."""
    found = mapper.map(items["text"].str.head(MAX_TEXT_LENGTH), top=SEARCHED)
    asked = items.select("item", answer=found.rows)
    matches = asked.join(found.matches, on="answer", maintain_order="left_right")
    if "target_ontology" in items.columns:  # In an alignment of several, a subject must not find itself.
        wanted = pl.col("item").replace_strict(items["item"], items["target_ontology"])
        matches = matches.filter((wanted == pl.col("ontology")).fill_null(True))
    return found, matches.with_columns(origin=pl.lit("search"))


def as_candidates(matches: pl.DataFrame) -> pl.DataFrame:
    return matches.select(
        (pl.col(name) if name in matches.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in CANDIDATE_SCHEMA.items()
    )


def _decisions(mappings: Mappings, items: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """What the file marks as curated is decided already, unless a term of it has gone."""
    parts = []
    if mappings.rejections is not None:
        parts.append(mappings.rejections.with_columns(item="answer", role=pl.lit("rejected")))
    if mappings.decisions is not None:
        said = items.select("item", "status").hstack(mappings.decisions)
        curated = said.filter(pl.col("status") != Status.REVIEW.value).drop_nulls("reviewer").drop("comment")
        terms = mappings.matches.filter("chosen").with_columns(item=pl.col("answer").cast(pl.Int64))
        curated = curated.join(terms.filter(usable_terms(terms["id"], ontology) < 0), on="item", how="anti")
        lines = curated.join(terms, on="item", how="left", maintain_order="left_right")
        role = pl.when(pl.col("id").is_null()).then(pl.lit("none")).otherwise(pl.lit("term"))
        parts += [
            lines.with_columns(role=role),
            said.drop_nulls("comment").with_columns(role=pl.lit("comment")),
        ]
    return as_lines(*parts).with_columns(pl.col("reviewer").fill_null(UNNAMED))
