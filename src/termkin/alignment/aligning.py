"""`align`."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from termkin.alignment.choosing import IS_EXACT, KNOWN, Referee
from termkin.alignment.known import located, read_known
from termkin.alignment.matcher import PROPOSAL_SCHEMA, Matcher
from termkin.alignment.result import SURE, Alignment, assemble, questions
from termkin.errors import InputError, TermkinWarning
from termkin.formats.candidates import read_candidates
from termkin.formats.ontologies import load
from termkin.kinship.judge import Aligner
from termkin.mapping.mapper import listed
from termkin.ontology import Ontology, Source
from termkin.ontology.building import side_by_side
from termkin.ontology.schema import Tables
from termkin.results import Relation

File = str | PathLike[str]
LEAST_FOR_EQUIVALENT, LEAST_FOR_PARENT = 0.45, 0.05
MOST_ONTOLOGIES, MOST_LISTED = 50, 40


def align(
    *ontologies: Ontology | File | Iterable[Ontology | File],
    background: Ontology | File | Iterable[Ontology | File] = (),
    known: File | Iterable[File] = (),
    subsumption: bool = False,
    children: bool = False,
    candidates: File | None = None,
    many_to_many: bool = False,
    repair: bool = True,
    top: int = 1,
    min_confidence: float | None = None,
    model: File | None = None,
    device: str = "cpu",
    cluster: str | None = None,
) -> Alignment:
    """Map the classes and properties of each ontology to those of each later one.

    :param background: Other ontologies, whose synonyms and cross-references may link two classes.
    :param known: Files of curated mappings and rejections, which are kept to and learned from.
    :param subsumption: Also find the most specific parents of the classes that have no equivalent.
    :param children: Also find, for each class, the later ontology's classes that lie just under it.
    :param candidates: A Bio-ML table of sources and their candidates. Only those are ranked.
    :param many_to_many: Let a class have several equivalents.
    :param repair: Drop the mappings that would make a class unsatisfiable.
    :param top: How many terms to list for each class, best first.
    :param min_confidence: Below this there is no mapping: 0.45 for equivalents and 0.05 for parents.
    :param model: A folder from `termkin train` that holds a static encoder.
    """
    given = [one for each in ontologies for one in listed(each)]
    _check(len(given), top, min_confidence, two_only=many_to_many or candidates is not None)
    aligner = Aligner.open(None if model is None else Path(model))
    parts = list(map(load, given))
    for part, name in zip(parts, given, strict=True):
        if not part.alignable.any():
            raise InputError(f"{name}: has no named class that can be aligned")
    whole, starts = _side_by_side(parts), np.cumsum([0, *map(len, parts)])
    owners = np.repeat(np.arange(len(parts)), np.diff(starts))
    curated, backgrounds = read_known(listed(known), parts), list(map(load, listed(background)))
    lists = None if candidates is None else _located(candidates, *parts)
    supplied = (
        None
        if lists is None
        else lists.filter(pl.col("a", "b").pipe(pl.min_horizontal) >= 0).select("a", "b").unique()
    )
    equal = curated.filter(IS_EXACT, ~pl.col("rejected"))
    matchers = [
        Matcher(
            [parts[first], parts[second]],
            starts[[first, second]].tolist(),
            aligner,
            backgrounds,
            equal,
            device,
            cluster,
        )
        for first, second in combinations(range(len(parts)), 2)
    ]
    referee, least = Referee(whole, owners, repair), min_confidence
    sides = [side for side, wanted in enumerate((subsumption or children, children)) if wanted]

    proposals = pl.concat(matcher.equivalents(None if sides else supplied) for matcher in matchers)
    proposals = _curated(
        proposals.with_columns(confidence="either") if many_to_many else proposals, curated, whole, exact=True
    )
    if supplied is not None and not sides:
        proposals = proposals.join(supplied, on=["a", "b"], how="semi")
    # A low minimum is meant for the parents: with it, every class would have an equivalent instead.
    for_equivalent = (
        LEAST_FOR_EQUIVALENT if least is None or (sides and least < LEAST_FOR_EQUIVALENT) else least
    )
    decided = referee.equivalences(proposals, for_equivalent, one_to_one=not many_to_many)
    if sides:
        chosen = decided.filter("chosen")
        if supplied is not None:  # To ask for a class's parents is to say that it has no equivalent.
            chosen, decided = chosen.join(supplied, on="a", how="anti"), decided.clear()
        sure = chosen.filter(pl.col("confidence") >= (SURE if top > 1 else 0))
        proposals = pl.concat(
            matcher.parents(side, sure, chosen, supplied) for matcher in matchers for side in sides
        )
        proposals = _curated(proposals, curated, whole, exact=False)
        proposals = (
            proposals
            if supplied is None
            else proposals.join(supplied, on=["a", "b"], how="semi").with_columns(merit="confidence")
        )
        decided = referee.with_subsumptions(decided, proposals, LEAST_FOR_PARENT if least is None else least)

    is_asked = np.concatenate([part.alignable for part in parts])
    is_asked |= (
        whole.terms.select((pl.col("kind") != "class") & pl.col("label").is_not_null()).to_series().to_numpy()
    )
    asked = np.flatnonzero(is_asked) if supplied is None else np.unique(supplied["a"])
    cycles = referee.cycles(decided)
    result = assemble(
        whole, owners, questions(owners, asked), decided, cycles, top if lists is None else None, aligner.name
    )
    if lists is not None:
        scored = lists.drop("score").join(decided.select("a", "b", score="merit"), on=["a", "b"], how="left")
        result = replace(
            result,
            ranked=scored.with_columns(pl.col("score").fill_null(0))
            .sort("row", -pl.col("score"), "id")
            .drop("a", "b"),
        )
    return result


def _check(count: int, top: int, least: float | None, *, two_only: bool) -> None:
    if not 2 <= count <= MOST_ONTOLOGIES:
        raise InputError(f"an alignment takes from 2 to {MOST_ONTOLOGIES} ontologies, not {count}")
    if two_only and count > 2:
        raise InputError("many-to-many mappings and lists of candidates are for two ontologies")
    if not 1 <= top <= MOST_LISTED:
        raise InputError(f"top must be from 1 to {MOST_LISTED}, not {top}")
    if least is not None and not 0 <= least <= 1:
        raise InputError(f"a minimum must be from 0 to 1, not {least}")


def _side_by_side(parts: Sequence[Ontology]) -> Ontology:
    """Each part is one source. Two releases of an ontology get different names."""
    names = [part.sources[0].name for part in parts]
    sources: list[Source] = [
        replace(part.sources[0], name=name if names.count(name) == 1 else f"{name} ({number})")
        for number, (name, part) in enumerate(zip(names, parts, strict=True), 1)
    ]
    tables = [
        Tables(
            part.terms.with_columns(source=pl.lit(number, pl.UInt16)),
            part.names.clear(),
            part.links,
            part.annotations.clear(),
        )
        for number, part in enumerate(parts)
    ]
    return Ontology(*side_by_side(tables), tuple(sources), "")


def _located(file: File, source: Ontology, target: Ontology) -> pl.DataFrame:
    lines = read_candidates(file)
    a, b = located(source, lines["subject_id"]), located(target, lines["id"])
    is_unknown = (a < 0) | (b < 0)
    if is_unknown.all():
        raise InputError(f"{file}: none of its sources and candidates are in the first and second ontology")
    if is_unknown.any():
        message = f"{file}: {is_unknown.sum():,} candidates or their sources are not in the ontologies, and come last"
        warnings.warn(message, TermkinWarning, stacklevel=3)
    return lines.with_columns(a=a, b=np.where(b < 0, b, b + len(source)))


def _curated(proposals: pl.DataFrame, known: pl.DataFrame, whole: Ontology, *, exact: bool) -> pl.DataFrame:
    """With the curators' mappings of that kind, and without the pairs that they ruled out or settled."""
    own = known.filter(
        IS_EXACT == exact, pl.col("relation") != Relation.RELATED.value, ~pl.col("rejected"), pl.col("b") >= 0
    )
    labels = whole.terms["label"].gather(own["b"])
    own = own.drop("rejected").with_columns(
        merit=1.0, confidence=1.0, matched_name=labels, reason=pl.lit(KNOWN)
    )
    # That two classes are not equivalent leaves it open whether one is above the other.
    settled = known if exact else known.filter(~(IS_EXACT & pl.col("rejected")))
    open_ones = proposals.join(settled, on=["a", "b"], how="anti", maintain_order="left")
    if exact:
        open_ones = open_ones.join(known.filter(pl.col("b") < 0), on="a", how="anti", maintain_order="left")
    return pl.concat([open_ones, own], how="diagonal_relaxed").select(*PROPOSAL_SCHEMA)
