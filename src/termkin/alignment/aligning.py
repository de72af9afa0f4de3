"""`align`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from termkin.alignment.known import locate_candidates, read_known
from termkin.alignment.matcher import Matcher
from termkin.alignment.result import Alignment
from termkin.alignment.run import Run
from termkin.errors import InputError
from termkin.formats.files import File
from termkin.formats.ontologies import load
from termkin.kinship.judge import Aligner
from termkin.mapping.mapper import check_minimum, check_top, listed
from termkin.ontology import Ontology

LEAST_FOR_EQUIVALENT, LEAST_FOR_PARENT = 0.45, 0.25
MOST_ONTOLOGIES = 50


def align(
    *ontologies: Ontology | File | Iterable[Ontology | File],
    background: Ontology | File | Iterable[Ontology | File] = (),
    known: File | Iterable[File] = (),
    subsumption: bool = False,
    children: bool = False,
    candidates: File | None = None,
    many_to_many: bool = False,
    repair: bool = True,
    self_training: bool = False,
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
    :param self_training: Also judge equivalents by the swaps of words that the ontologies themselves show.
    :param top: How many terms to list for each class, best first.
    :param min_confidence: Below this there is no mapping: 0.45 for equivalents and 0.25 for parents.
    :param model: A folder from `termkin train` that holds a static encoder.
    """
    given = [one for each in ontologies for one in listed(each)]
    _check(len(given), top, min_confidence, two_only=many_to_many or candidates is not None)
    aligner, parts = Aligner.open(None if model is None else Path(model)), list(map(_alignable, given))
    lists = None if candidates is None else locate_candidates(candidates, *parts)
    matcher = partial(
        Matcher,
        aligner=aligner,
        backgrounds=list(map(load, listed(background))),
        self_training=self_training,
        device=device,
        cluster=cluster,
    )
    run = Run(parts, matcher, read_known(listed(known), parts), lists, repair=repair)
    if subsumption or children:
        # A low minimum is meant for the parents: with it, every class would have an equivalent instead.
        equal = run.equivalences(max(min_confidence or 0, LEAST_FOR_EQUIVALENT), many_to_many=many_to_many)
        decided = run.subsumptions(
            equal, LEAST_FOR_PARENT if min_confidence is None else min_confidence, children=children
        )
    else:
        least = LEAST_FOR_EQUIVALENT if min_confidence is None else min_confidence
        decided = run.equivalences(least, many_to_many=many_to_many, among=run.supplied)
    return run.result(decided, top, aligner.name)


def _alignable(given: Ontology | File) -> Ontology:
    ontology = load(given)
    if not ontology.terms["label"].filter(ontology.alignable).str.contains(r"[\p{L}\p{N}]").any():
        raise InputError(f"{given}: has no named class that can be aligned")
    return ontology


def _check(count: int, top: int, least: float | None, *, two_only: bool) -> None:
    if not 2 <= count <= MOST_ONTOLOGIES:
        raise InputError(f"an alignment takes from 2 to {MOST_ONTOLOGIES} ontologies, not {count}")
    if two_only and count > 2:
        raise InputError("many-to-many mappings and lists of candidates are for two ontologies")
    check_top(top)
    check_minimum(least)
