"""Scoring alignments by the protocols of the OAEI: precision and recall, or the rank of each answer."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from termkin.arrays import Floats
from termkin.errors import InputError
from termkin.evaluation.inputs import Answers, Input
from termkin.evaluation.statistics import Estimate
from termkin.formats.candidates import candidates_in
from termkin.formats.files import File
from termkin.formats.naming import bare_ids
from termkin.formats.ontologies import load
from termkin.ontology import Ontology
from termkin.ontology.identifiers import curies
from termkin.results import Relation

HITS = (1, 5, 10)
_PAIR = ["subject_id", "id"]


def score_alignment(
    system: Answers,
    gold: Answers,
    *,
    known: Iterable[Answers] = (),
    via: Iterable[Ontology | File] = (),
) -> dict[str, Estimate]:
    """Precision, recall and F1 of the equivalences. Gold cells whose relation is `?` count neither way.

    :param known: Training pairs, which are taken out of the system's and the gold's.
    :param via: The two ontologies. Pairs with a class that is marked `use_in_alignment` false are dropped.
    """
    system, gold = Input.of(system), Input.of(gold)
    reference, ontologies = _lines(gold).filter("chosen"), list(map(load, via))
    flagged = (ontology.terms["id"].filter(ontology.is_context) for ontology in ontologies)
    context = _keys(pl.concat([pl.Series(dtype=pl.String), *flagged]))
    neutral = [_lines(Input.of(each)).select(_PAIR) for each in known]
    if reference["relation"].count():
        neutral.append(reference.filter(pl.col("relation").is_null()).select(_PAIR))

    def counted(lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.filter("chosen").drop_nulls("id")
        pairs = lines.filter(relation=Relation.EXACT.value) if lines["relation"].count() else lines
        ignored = pl.col(_PAIR).is_in(context.implode()) | pl.col(_PAIR).str.starts_with("oboInOwl:")
        pairs = pairs.select(_PAIR).filter(~pl.any_horizontal(ignored)).unique(maintain_order=True)
        return pairs.join(pl.concat([pairs.clear(), *neutral]), on=_PAIR, how="anti", maintain_order="left")

    truth, predicted = counted(reference), counted(_lines(system))
    if truth.is_empty():
        raise InputError(f"{gold}: holds no equivalence to score")
    _check_direction(predicted, truth, system)
    right = len(predicted.join(truth, on=_PAIR))
    return {
        "precision": Estimate.proportion(np.arange(max(len(predicted), 1)) < right),
        "recall": Estimate.proportion(np.arange(len(truth)) < right),
        "F1": Estimate.f1(np.arange(len(predicted) + len(truth) - right) < right),
    }


def score_ranking(system: Answers, gold: Answers) -> dict[str, Estimate]:
    """MRR and Hits@K. Tied candidates share their places evenly, so the order of a file cannot help.

    If the gold lists candidates, each of its rows is ranked among those. A row whose answer is not among
    them has no match, and is right if the system chose nothing. If it lists none, a source's rank is that
    of its first right target among the system's broader terms.
    """
    system, gold = Input.of(system), Input.of(gold)
    lines = _lines(system)
    if not gold.has_candidates:
        if (truth := _lines(gold).filter("chosen").drop_nulls("id")).is_empty():
            raise InputError(f"{gold}: holds no pair to score")
        return _open_ranking(lines, truth, system)
    asked = _with_keys(candidates_in(gold.table, str(gold)), "answer").drop("score").unique(["row", "id"])
    _check_direction(lines, asked, system)
    merits = lines.group_by(_PAIR).agg(pl.col("merit").max(), pl.col("chosen").any())
    asked = asked.join(merits, on=_PAIR, how="left").with_columns(
        right=pl.col("id").eq_missing(pl.col("answer"))
    )
    is_matched = pl.col("right").any().over("row")
    scores = _ranked(asked.filter(is_matched)) if asked["right"].any() else {}
    unmatched = asked.filter(~is_matched).group_by("row").agg(pl.col("chosen").any())["chosen"]
    if len(unmatched) and not system.has_candidates:
        chosen = asked.filter("right")["chosen"].fill_null(False)
        scores["no match, and none chosen"] = Estimate.proportion(~unmatched.to_numpy())
        scores |= {"a match, and it is chosen": Estimate.proportion(chosen.to_numpy())} if len(chosen) else {}
    if not scores:
        raise InputError(f"{gold}: no row has its answer among its candidates")
    return scores


def _open_ranking(lines: pl.DataFrame, truth: pl.DataFrame, system: Input) -> dict[str, Estimate]:
    _check_direction(lines, truth, system)
    lines = lines.filter(pl.col("relation").fill_null(Relation.BROADER.value) == Relation.BROADER.value)
    listed = (
        lines.drop_nulls("id").join(truth, on="subject_id", how="semi").group_by(_PAIR).agg(pl.max("merit"))
    )
    asked = listed.join(truth.select(*_PAIR, right=True).unique(), on=_PAIR, how="full", coalesce=True)
    return _ranked(asked.with_columns(pl.col("right").fill_null(False), row="subject_id"))


def _ranked(asked: pl.DataFrame) -> dict[str, Estimate]:
    """Expectations over the orders of tied candidates. An answer without a `merit` was not found."""
    merit = pl.col("merit")
    best = merit.filter("right").max()
    rows = asked.group_by("row").agg(
        ahead=(merit > best).sum(), tied=(merit == best).sum(), right=(merit.filter("right") == best).sum()
    )
    ahead, tied, right = (column.to_numpy().astype(np.float64) for column in rows.sort("row").drop("row"))
    reciprocal, hits = np.zeros(len(rows)), {k: np.zeros(len(rows)) for k in HITS}
    unfound: Floats = np.ones(len(rows))
    for place in range(int(tied.max())):
        here = unfound * right / np.maximum(tied - place, 1)
        reciprocal += here / (ahead + place + 1)
        for k in HITS:
            hits[k] += here * (ahead + place < k)
        unfound = unfound - here
    return {"MRR": Estimate.mean(reciprocal)} | {f"Hits@{k}": Estimate.mean(hits[k]) for k in HITS}


def _lines(alignment: Input) -> pl.DataFrame:
    """Pairs with their `relation`, whether they are `chosen`, and a `merit` by which they rank."""
    if alignment.has_candidates:
        # A list without scores is in order, as Bio-ML takes it.
        lines = candidates_in(alignment.table, str(alignment)).with_columns(
            relation=pl.lit(None, pl.String),
            chosen=False,
            merit=pl.col("score").fill_null(-pl.int_range(pl.len()).over("row")),
        )
    else:
        lines = alignment.lines.with_columns(merit=-pl.col("rank").cast(pl.Int64))
    if "subject_id" not in lines.columns or lines["subject_id"].has_nulls():
        raise InputError(f"{alignment}: not an alignment, as it does not give the ids of both sides")
    return _with_keys(lines)


def _with_keys(lines: pl.DataFrame, *others: str) -> pl.DataFrame:
    iris = {"subject_id": "subject_iri", "id": "iri"}
    lines = lines.with_columns(
        pl.coalesce(iri, id).alias(id) for id, iri in iris.items() if iri in lines.columns
    )
    return lines.with_columns(_keys(lines[column]) for column in (*_PAIR, *others))


def _keys(ids: pl.Series) -> pl.Series:
    """The same for an id and its IRI."""
    return curies(bare_ids(ids))


def _check_direction(lines: pl.DataFrame, truth: pl.DataFrame, system: Input) -> None:
    sources = truth["subject_id"].implode()
    if not lines["subject_id"].is_in(sources).any() and lines["id"].is_in(sources).any():
        raise InputError(f"{system}: maps the other way round from the gold; swap the two ontologies")
