"""OMOP's `source_to_concept_map`, and the files that Usagi saves."""

import logging
from collections.abc import Iterator, Mapping

import polars as pl

from termkin.errors import InputError
from termkin.formats.mappings.export import Export
from termkin.formats.mappings.lines import by_subject, pick, reviewer_if, word
from termkin.ontology import Ontology
from termkin.results import Mappings, Relation, Status

log = logging.getLogger("termkin")

_CONCEPT_ID = r"^(?:OMOP:)?([0-9]{1,18})$"
_CODE_LENGTH, _DESCRIPTION_LENGTH, _VOCABULARY_LENGTH = 50, 255, 20


def vocabularies_of(mappings: Mappings, ontology: Ontology) -> dict[str, str]:
    """The `vocabulary_id` of each of their terms that has one."""
    stated = ontology.annotations.filter(key="vocabulary_id")
    stated = stated.select(id=ontology.terms["id"].gather(stated["term"]), value="value")
    return dict(stated.join(mappings.matches, on="id", how="semi").rows())


def omop_batches(
    export: Export, source_vocabulary: str, vocabularies: Mapping[str, str]
) -> Iterator[pl.DataFrame]:
    """`vocabularies` gives the `vocabulary_id` of a term, which is otherwise its ontology's name."""
    ids = export.mappings.matches["id"]
    if len(foreign := ids.filter(~ids.str.contains(_CONCEPT_ID))):
        raise InputError(
            f"the OMOP format needs OMOP concepts, and {foreign[0]} is not one; map to CONCEPT.csv"
        )
    if len(long := export.codes.filter(export.codes.str.len_chars() > _CODE_LENGTH)):
        raise InputError(
            f"the source code {long[0][:80]!r} is past OMOP's limit of {_CODE_LENGTH} characters"
        )
    if doubtful := export.mappings.counts()[Status.REVIEW]:
        log.warning("%d rows need review, which the OMOP format has no column to show", doubtful)
    vocabulary = pl.col("id").replace_strict(vocabularies, default=pl.col("ontology"), return_dtype=pl.String)
    # "Maps to" goes across or uphill only. Anything else would put into records what the text does not say.
    is_mappable = (
        pl.col("relation").is_in([Relation.EXACT, Relation.BROADER]).fill_null(True)
        | pl.col("part").is_not_null()
    )
    for lines in export.lines(candidates=False, rejections=False):
        yield lines.with_columns(pl.when(is_mappable).then(pl.col("id", "ontology"))).select(
            source_code=pl.coalesce("code", "minted"),
            source_concept_id=pl.lit(0),
            source_vocabulary_id=pl.lit(source_vocabulary[:_VOCABULARY_LENGTH]),
            source_code_description=pl.col("text").str.head(_DESCRIPTION_LENGTH),
            target_concept_id=pl.col("id").str.extract(_CONCEPT_ID).cast(pl.Int64).fill_null(0),
            target_vocabulary_id=vocabulary.str.head(_VOCABULARY_LENGTH).fill_null("None"),
            valid_start_date=pl.lit("1970-01-01"),
            valid_end_date=pl.lit("2099-12-31"),
            invalid_reason=pl.lit(None, pl.String),
        )


def read_source_to_concept_map(frame: pl.DataFrame) -> pl.DataFrame:
    lines = pick(
        frame,
        subject_id="source_code",
        text="source_code_description",
        id="target_concept_id",
        invalid="invalid_reason",
    )
    return by_subject(lines.filter(~word("invalid").is_in(["d", "u"]).fill_null(False))).with_columns(
        id=_concept()
    )


def read_usagi(frame: pl.DataFrame) -> pl.DataFrame:
    """Usagi's WIDER and NARROWER are used both ways round, so they give no relation."""
    lines = pick(
        frame,
        subject_id="sourceCode",
        text="sourceName",
        id=("conceptId", "targetConceptId"),
        label=("conceptName", "targetConceptName"),
        relation="equivalence",
        score="matchScore",
        status="mappingStatus",
        reviewer="statusSetBy",
        date="statusSetOn",
        comment="comment",
    )
    status = (
        pl.when(word("status").ne_missing("approved"))
        .then(pl.lit(Status.REVIEW.value))
        .when(_concept().is_null())
        .then(pl.lit(Status.NONE.value))
        .otherwise(pl.lit(Status.ACCEPT.value))
    )
    milliseconds = pl.col("date").str.extract(r"^(\d{12,13})$").cast(pl.Int64)
    return by_subject(lines.filter(word("status").ne_missing("ignored"))).with_columns(
        reviewer_if(word("status") == "approved"),
        date=pl.from_epoch(milliseconds, "ms").dt.strftime("%FT%TZ"),
        id=_concept(),
        label=pl.when(_concept().is_not_null()).then("label"),
        relation=pl.when(word("relation") != "narrower").then("relation"),
        status=status,
    )


def _concept() -> pl.Expr:
    return pl.when(word("id") != "0").then("id")
