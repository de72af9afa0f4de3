"""`insert`: which concept each new name joins, or that it is a new one."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import polars as pl
from polars import col

from termkin.engine.found import as_matches, spelled_out
from termkin.engine.known import Known
from termkin.errors import InputError, TermkinWarning
from termkin.formats.files import File
from termkin.formats.mappings import read_mappings
from termkin.formats.ontologies import load
from termkin.insertion import concepts, proposal
from termkin.insertion.evidence import CANDIDATES, Evidence
from termkin.insertion.judges import USUAL_NEW_SHARE, Judges
from termkin.insertion.shortlist import nearest_names
from termkin.insertion.verdicts import Verdicts
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Wording, forms
from termkin.kinship.judge import Aligner
from termkin.mapping.mapper import as_texts, check_minimum, listed
from termkin.ontology import Ontology
from termkin.results import Mappings, Relation, Status
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.search import Search
from termkin.text.cues import is_missing
from termkin.text.normalise import normalise
from termkin.text.segments import without_markup

SAMPLINGS = ("balanced", "stratified")
MOST_LISTED = 200


def insert(
    names: str | Iterable[str | None],
    into: Ontology | File,
    *,
    codes: Iterable[str | None] | None = None,
    types: Iterable[str | None] | None = None,
    top: int = 1,
    min_confidence: float | None = None,
    new_share: float | None = None,
    sampling: str = "balanced",
    known: File | Iterable[File] = (),
    via: Ontology | File | Iterable[Ontology | File] = (),
    model: File | None = None,
    device: str = "cpu",
    cluster: str | None = None,
) -> Mappings:
    """An answer for every name, in order. For a new concept none fits, and `details` says more.

    :param into: The vocabulary, or its file, folder, address or name.
    :param codes: Each name's code in its source, such as `MSH:D001249`. Names that share one are synonyms.
    :param types: Each name's semantic type, as the vocabulary spells it.
    :param top: How many concepts to list for each name, best first.
    :param min_confidence: Below this, a name is a new concept. By default it is one where that is likeliest.
    :param new_share: The share of the names that are expected to be new. By default it is estimated.
    :param sampling: Adapt to held-out joins and new names in equal numbers, or `stratified` in that share.
    :param known: Files of earlier decisions, such as a reviewed proposal.
    :param via: Other vocabularies, whose synonyms may stand for a name or a part of it.
    :param model: A folder from `termkin train` that holds a static encoder.
    """
    _check(top, min_confidence, new_share, sampling)
    rows = _rows(names, code=codes, type=types)
    decisions = [read_mappings(Path(file)) for file in listed(known)]
    encoder = Aligner.open(None if model is None else Path(model)).encoder
    ontology, backgrounds = load(into), [load(each) for each in listed(via)]
    _check_types(rows["type"], ontology)
    answers = rows.unique(maintain_order=True).with_row_index("answer")
    asked = _askable(answers)
    # In the order of their forms, so that no decision depends on the order of the rows.
    texts = asked.group_by("form").agg(col("text").min()).sort("form")["text"]
    wording = Wording(StaticIndex(ontology, encoder), texts)
    search = Search(wording.index.vectors, device=device, cluster=cluster)
    judges = Judges.adapted(wording, search, 0.5 if sampling == "balanced" else new_share or USUAL_NEW_SHARE)
    evidence = Evidence(wording.new, Vocabulary(wording, search))
    verdicts = Verdicts.reach(evidence, judges, new_share)

    options = proposal.weighed(asked, evidence, verdicts.chances, backgrounds)
    if decisions:
        options = proposal.reviewed(options, asked, Known(pl.concat(decisions), ontology))
    asked = asked.hstack(proposal.answered(options, asked, min_confidence).drop("answer"))
    matches = _matches(options, asked, evidence, top)
    new = asked.filter(status=Status.NONE.value)
    new = new.with_columns(concepts.grouped(new, evidence.peers, verdicts.alike, ontology))
    near = evidence.shortlist.terms[new["form"].to_numpy()].ravel()
    del evidence, wording, search  # Finding parents needs the memory.
    parents = concepts.parents(new.select("text", id="new_concept"), near, ontology)

    answers = (
        answers.join(asked.select("answer", "status", "reason", "new_confidence"), "answer", "left")
        .join(new.select("answer", "new_concept"), "answer", "left")
        .join(parents, "new_concept", "left")
        .sort("answer")
    )
    return Mappings(
        rows.join(answers, on=rows.columns, nulls_equal=True, maintain_order="left")["answer"],
        answers.select(
            "text", col("status").fill_null(Status.NONE.value), col("reason").fill_null("there is no name")
        ),
        matches,
        ontology.sources,
        "insert",
        details=answers.select("new_concept", col("new_confidence").round(3), *concepts.PARENT_COLUMNS),
    )


def _check(top: int, min_confidence: float | None, new_share: float | None, sampling: str) -> None:
    if not 1 <= top <= MOST_LISTED:
        raise InputError(f"top must be from 1 to {MOST_LISTED}, not {top}")
    check_minimum(min_confidence)
    if new_share is not None and not 0 < new_share < 1:
        raise InputError(f"the share of new names must be between 0 and 1, not {new_share}")
    if sampling not in SAMPLINGS:
        raise InputError(f"there is no sampling {sampling!r}. The kinds are {' and '.join(SAMPLINGS)}")


def _rows(names: str | Iterable[str | None], **stated: Iterable[str | None] | None) -> pl.DataFrame:
    rows = as_texts(names).to_frame("text")
    for column, given in stated.items():
        cells = pl.repeat("", len(rows), eager=True) if given is None else as_texts(given)
        if len(cells) != len(rows):
            raise InputError(f"there are {len(rows):,} names but {len(cells):,} {column}s")
        rows = rows.with_columns(_present(cells).alias(column))
    return rows.with_columns(code=proposal.code_keys(rows["code"]))


def _askable(answers: pl.DataFrame) -> pl.DataFrame:
    """Those that hold a name, with the number of its `form`."""
    texts = pl.Series("text", [without_markup(text) for text in answers["text"]], pl.String)
    asked = answers.with_columns(texts).filter(~is_missing(texts) & (normalise(texts) != ""))
    if asked.is_empty():
        raise InputError("there is no name to insert: all are blank, numbers or missing values")
    return asked.with_columns(form=forms(asked["text"]).rank("dense").cast(pl.UInt32) - 1)


def _present(cells: pl.Series) -> pl.Series:
    """Null for a blank or a placeholder, which many names may share without being synonyms."""
    cells = cells.str.strip_chars()
    return cells.set(
        cells.str.contains(r"(?i)(^|:)(\W*|#?n/?a|nan|null|none|nocode|unknown)$").fill_null(False), None
    )


def _check_types(types: pl.Series, ontology: Ontology) -> None:
    given = types.drop_nulls().unique(maintain_order=True).str.split("|").explode().str.strip_chars()
    used = ontology.annotations.filter(key="semantic_type")["value"].unique().str.to_lowercase()
    if len(unknown := given.filter(~given.str.to_lowercase().is_in(used.implode()))):
        message = f"no concept has the semantic type {unknown[0]!r}, so it rules out no join"
        warnings.warn(message, TermkinWarning, stacklevel=3)


def _matches(options: pl.DataFrame, asked: pl.DataFrame, evidence: Evidence, top: int) -> pl.DataFrame:
    """Concepts past those that were judged follow in the order of the search, without a confidence."""
    if top > CANDIDATES:
        deeper = evidence.vocabulary.retriever.concepts(evidence.asked, top)
        deeper = deeper.select("term", form=col("text").cast(pl.UInt32))
        further = asked.select("answer", "form").join(deeper, on="form", maintain_order="left_right")
        both = pl.concat([options, further.drop("form")], how="diagonal").sort("answer", maintain_order=True)
        options = both.unique(["answer", "term"], keep="first", maintain_order=True)
    shown = options.with_columns(rank=pl.int_range(pl.len()).over("answer")).filter(col("rank") < top)
    shown = shown.join(asked.select("answer", "form", "status"), on="answer", maintain_order="left")
    names = nearest_names(
        evidence.asked, evidence.vocabulary, shown["form"].to_numpy(), shown["term"].to_numpy()
    )
    found = shown.with_columns(
        name=names["name"],
        score=names["cosine"],
        chosen=(col("rank") == 0) & (col("status") != Status.NONE.value),
        relation=pl.lit(Relation.EXACT.value),
    )
    return spelled_out(as_matches(found), evidence.vocabulary.ontology)
