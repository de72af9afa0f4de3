"""From each name's chances to its answer, with what is stated about it: its code, type and past reviews."""

import logging

import numpy as np
import polars as pl
from polars import col

from termkin.arrays import Floats
from termkin.engine.known import Known
from termkin.insertion.background import bridged
from termkin.insertion.evidence import Evidence
from termkin.insertion.vocabulary import Vocabulary
from termkin.ontology import Ontology
from termkin.ontology.identifiers import curies
from termkin.ontology.schema import IS_FIRM
from termkin.results import Relation, Status
from termkin.text.cues import is_acronym
from termkin.text.normalise import normalise

log = logging.getLogger("termkin")

_ACCEPTED_FROM = 0.8
_STATED = 0.97  # Editors do overrule a source, and one name can have two meanings.
_RESPELLED = 0.6
_BRIDGED = 0.7
_OTHER_TYPE = 0.1
_BY_TEXT = "means the same as the matched name"
_BY_BACKGROUND = "by the synonyms of another vocabulary, the concept has this name"
_BY_NAME = "the concept already has this name"
_BY_CODE = "the concept has a name with the same source code"
_BY_MATE = "a new name with the same source code joins this concept"
_BY_REVIEW = "this was decided before"


def weighed(
    asked: pl.DataFrame, evidence: Evidence, chances: Floats, backgrounds: list[Ontology]
) -> pl.DataFrame:
    """The `confidence` that each `answer` joins a `term`, and the `reason`, best first.

    `asked` has each answer's `text`, `code` and `type`, and its row of the evidence as `form`.
    """
    vocabulary, shortlist = evidence.vocabulary, evidence.shortlist
    ontology, names = vocabulary.ontology, shortlist.name[shortlist.valid]
    forms, _ = np.nonzero(shortlist.valid)
    listed = pl.DataFrame(
        {
            "form": forms.astype(np.uint32),
            "term": shortlist.terms[shortlist.valid],
            "confidence": chances[shortlist.valid].astype(np.float64),
            "scope": ontology.names["scope"].gather(names),
            "respells": evidence.asked.forms.gather(forms) == vocabulary.wording.forms.gather(names),
        }
    )
    listed = asked.join(listed, on="form", maintain_order="left_right")
    options = listed.select("answer", "term", "confidence", reason=pl.lit(_BY_TEXT))
    # Types count twice: to choose among concepts that have the same name, and against all of them.
    options = _typed(options, asked, ontology)
    options = _lent(options, listed.filter("respells", IS_FIRM).with_columns(trust=_RESPELLED), _BY_TEXT)
    for background in backgrounds:
        found = bridged(evidence.asked.plain, vocabulary, background).with_columns(trust=_BRIDGED)
        doubtful = asked.join(options.filter(col("confidence") >= _ACCEPTED_FROM), on="answer", how="anti")
        options = _lent(options, doubtful.join(found, left_on="form", right_on="text"), _BY_BACKGROUND)
    options = _typed(_lent(options, _same_name(asked, vocabulary), _BY_NAME), asked, ontology)
    options = _lent(options, _same_code(asked, ontology), _BY_CODE)
    return _lent(options, _code_mates(options, asked), _BY_MATE)


def _lent(options: pl.DataFrame, pointed: pl.DataFrame, reason: str) -> pl.DataFrame:
    """Move the share `trust` of an answer's probability to the terms that something points to."""
    pointed = pointed.select("answer", col("term").cast(pl.Int64), "trust").unique(maintain_order=True)
    both = options.join(
        pointed, on=["answer", "term"], how="full", coalesce=True, maintain_order="left_right"
    )
    own, is_pointed = col("confidence").fill_null(0), col("trust").is_not_null()
    claim, trust = (own + 1e-3) * is_pointed, col("trust").max().over("answer").fill_null(0)
    return _best_first(
        both.select(
            "answer",
            "term",
            confidence=(1 - trust) * own + trust * (claim / claim.sum().over("answer")).fill_nan(0),
            reason=pl.when(is_pointed).then(pl.lit(reason)).otherwise("reason"),
        )
    )


def _best_first(options: pl.DataFrame) -> pl.DataFrame:
    return options.sort("answer", -col("confidence"), maintain_order=True)


def _same_name(asked: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    names = vocabulary.ontology.names[vocabulary.rows].filter(IS_FIRM)
    key = col("text").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    found = asked.with_columns(key=key).join(
        names.with_columns(key=key), on="key", maintain_order="left_right"
    )
    return found.with_columns(trust=_STATED)


def code_keys(codes: pl.Series) -> pl.Series:
    """One spelling of the source. The code keeps its letter case, which tells Read codes apart."""
    codes = codes.str.normalize("NFKC")
    source, code = curies(codes).str.splitn(":", 2).struct.unnest()
    return (source.str.strip_chars(" .").str.to_uppercase() + ":" + code).fill_null(codes)


def _same_code(asked: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """A code is a concept's id, or one of its cross-references."""
    coded, stated = asked.drop_nulls("code"), ontology.annotations.filter(key="xref")
    if coded.is_empty():
        stated = stated.clear()
    by_id = coded.select("answer", term=ontology.current(ontology.positions(coded["code"])))
    stated = stated.select(code=code_keys(stated["value"]), term=ontology.current(stated["term"].to_numpy()))
    by_xref = coded.join(stated, on="code", maintain_order="left_right")
    found = pl.concat([by_id, by_xref.select("answer", "term")], how="vertical_relaxed")
    found = found.filter(col("term") >= 0)
    if len(coded) and found.is_empty():
        log.info(
            "No concept has any of the codes, such as %r; a source's are written SOURCE:CODE",
            coded["code"][0],
        )
    return found.with_columns(trust=_STATED)


def _code_mates(options: pl.DataFrame, asked: pl.DataFrame) -> pl.DataFrame:
    """Names with one code are synonyms, so those without a good concept follow the surest of them."""
    best = asked.drop_nulls("code").join(options.unique("answer", keep="first"), on="answer", how="left")
    surest = best.filter(col("confidence") > 0.5).sort("confidence", "term").unique("code", keep="last")
    doubtful = best.filter(col("confidence").fill_null(0) < _ACCEPTED_FROM).select("answer", "code")
    following = doubtful.join(surest, on="code").filter(col("answer") != col("answer_right")).sort("answer")
    return following.with_columns(trust=col("confidence") * _STATED)


def _typed(options: pl.DataFrame, asked: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """A concept whose semantic types are all others than the name's is hardly the same."""
    stated = ontology.annotations.filter(key="semantic_type")
    types = stated.select(col("term").cast(pl.Int64), type=col("value").str.to_lowercase())
    own = asked.select("answer", col("type").str.to_lowercase().str.split("|")).explode("type")
    own = own.with_columns(col("type").str.strip_chars()).join(types, on="type", how="semi")
    compared = options.join(own, on="answer").join(types, on="term")
    agreement = compared.group_by("answer", "term").agg(agrees=(col("type") == col("type_right")).any())
    factor = pl.when(~col("agrees")).then(_OTHER_TYPE).otherwise(1)
    options = options.join(agreement, on=["answer", "term"], how="left", maintain_order="left")
    return options.with_columns(col("confidence") * factor).drop("agrees")


def reviewed(options: pl.DataFrame, asked: pl.DataFrame, known: Known) -> pl.DataFrame:
    """Earlier decisions stand. A term that was found broader or narrower than a name is not its concept."""
    keys = asked.select("answer", key=normalise(asked["text"]))
    is_same = col("relation").fill_null(Relation.EXACT.value) == Relation.EXACT.value
    ruled_out = pl.concat(
        each.select("key", "term") for each in (known.rejected, known.accepted.filter(~is_same))
    )
    options = options.join(
        keys.join(ruled_out, on="key"), on=["answer", "term"], how="anti", maintain_order="left"
    )
    is_new = col("answer").is_in(keys.filter(col("key").is_in(known.unmatched.implode()))["answer"].implode())
    joining = keys.join(known.accepted.filter(is_same), on="key", maintain_order="left_right")
    return _lent(
        options.with_columns(col("confidence") * ~is_new), joining.with_columns(trust=1.0), _BY_REVIEW
    )


def answered(options: pl.DataFrame, asked: pl.DataFrame, least: float | None) -> pl.DataFrame:
    """Each answer's `status` and `reason`, and the confidence that it is new."""
    best = options.group_by("answer").agg(
        col("confidence", "reason").first(), new_confidence=(1 - col("confidence").sum()).clip(0)
    )
    rows = asked.join(best, on="answer", how="left", maintain_order="left").with_columns(
        col("new_confidence").fill_null(1), acronym=is_acronym(asked["text"])
    )
    joins = col("confidence") >= (col("new_confidence") if least is None else least)
    is_bare = col("acronym") & col("reason").is_in([_BY_TEXT, _BY_NAME])
    return rows.select(
        "answer",
        "new_confidence",
        status=pl.when(joins & (col("confidence") >= _ACCEPTED_FROM) & ~is_bare)
        .then(pl.lit(Status.ACCEPT.value))
        .when(joins)
        .then(pl.lit(Status.REVIEW.value))
        .otherwise(pl.lit(Status.NONE.value)),
        reason=pl.when(joins & is_bare)
        .then(pl.lit("a bare acronym can stand for other things"))
        .when(joins)
        .then("reason")
        .when(col("new_confidence") < _ACCEPTED_FROM)
        .then(pl.lit("a new concept, unless it is one of the candidates"))
        .otherwise(pl.lit("a new concept")),
    )
