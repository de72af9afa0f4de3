"""Candidate lists with their right answers, for training the ranker."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints
from termkin.encoders.static import StaticEncoder
from termkin.learning.questions import (
    Questions,
    curated_questions,
    flattened,
    labels_only,
    made_questions,
    reduced,
    without_their_terms,
)
from termkin.ontology import Ontology, Scope
from termkin.ranking.candidates import Candidates
from termkin.ranking.codes import coded_terms
from termkin.ranking.features import Features, describe
from termkin.ranking.network import Lists
from termkin.ranking.popularity import Popularity
from termkin.ranking.queries import Queries
from termkin.ranking.relations import RELATIONS, implied_relations
from termkin.results import Relation
from termkin.retrieval.index import StaticIndex
from termkin.text.normalise import word_bag
from termkin.training.material import Material

UNKNOWN = -1
_TEXTS_AT_ONCE = 400
_MADE_QUESTIONS = 1200


@dataclass(frozen=True, eq=False)
class Answered:
    """Candidate lists. `right` marks the gold candidates, and `relations` is `UNKNOWN` where unknown.

    `stale` marks texts that are the name of one term while the gold is another, as old mappings often are,
    and those whose gold is merely related.
    `lots` is the same for the same text, so that folds can keep it on one side.
    """

    columns: list[str]
    lists: Lists
    word_vectors: Floats
    right: Bools
    relations: Ints
    stale: Bools
    lots: Ints
    curated: Bools


@dataclass(frozen=True, eq=False)
class Examples(Answered):
    """One batch of questions."""

    kind: str
    index: StaticIndex
    queries: Queries
    candidates: Candidates
    words: pl.Series


def all_questions(material: Material, seed: int) -> Iterator[Questions]:
    """Curated rows are asked of the first ontology: whole, without synonyms and without a hierarchy."""
    ontologies = [_without_exclusions(part, material) for part in material.parts]
    target = ontologies[0]
    plainer = ((labels_only(target), 0.6), (flattened(target), 0.06), (flattened(labels_only(target)), 0.06))
    ids = material.ontology.terms["id"].gather(material.decided["term"])
    terms = pl.Series(target.positions(ids)).replace(-1, None)
    curated = material.decided.with_columns(term=terms).filter(terms.is_not_null() | ids.is_null())
    for (file,), pairs in curated.group_by("file", maintain_order=True):
        yield curated_questions(file, target, pairs)
        for number, (ontology, share) in enumerate(plainer):
            texts = pairs["text"].unique(maintain_order=True).sample(fraction=share, seed=seed + number)
            yield curated_questions(
                f"{file}, plain {number}", ontology, pairs.filter(pl.col("text").is_in(texts.implode()))
            )
    exact = curated.filter(relation=Relation.EXACT.value).unique("text", keep="none", maintain_order=True)
    for number, ontology in enumerate((target, target, plainer[0][0])):
        yield without_their_terms(ontology, target, exact.filter(pl.col("term") % 3 == number))
    for number, ontology in enumerate(ontologies):
        yield from made_questions(ontology, _MADE_QUESTIONS * (1 if number else 2), seed + number)


def examples(questions: Questions, encoder: StaticEncoder, popularity: Popularity) -> Iterator[Examples]:
    if questions.texts.is_empty():
        return
    index = StaticIndex(questions.ontology, encoder)
    for start in range(0, len(questions.texts), _TEXTS_AT_ONCE):
        rows = np.arange(start, min(start + _TEXTS_AT_ONCE, len(questions.texts)))
        queries = Queries.read(questions.texts.gather(rows), index)
        hints = coded_terms(queries.texts, questions.ontology)
        candidates = Candidates.gather(queries, index, questions.ontology.live, hints)
        features = describe(queries, candidates, index, popularity)
        columns = list(features.columns)
        lists, words, vectors = Lists.of(queries, index, features, candidates.valid, columns)
        right = questions.gold.take(rows).holds(candidates.terms) & candidates.valid
        relations = _relations(questions, rows, candidates.terms)
        is_sibling = (right & (relations == RELATIONS.index(Relation.RELATED))).any(axis=1)
        stale = (_stale(features, candidates.valid, right) | is_sibling) & questions.is_curated
        # The low bits chose the reserved synonyms, which would then all fall in one fold.
        lots = np.array([zlib.crc32(bag.encode()) >> 8 for bag in word_bag(queries.texts)])
        lists = replace(lists, pairs=lists.pairs.astype(np.float16))
        curated = np.full(len(rows), questions.is_curated)
        answered = (columns, lists, vectors, right, relations, stale, lots, curated)
        yield Examples(*answered, questions.kind, index, queries, candidates, words)


def _without_exclusions(ontology: Ontology, material: Material) -> Ontology:
    names = ontology.names
    return reduced(ontology, material.exclusions.allow(names["text"], names["scope"] == Scope.LABEL))


def _stale(features: Features, valid: Bools, right: Bools) -> Bools:
    """Gold that passes over the text's own name, often because that term did not exist yet."""
    columns = features.columns
    labelled, named = columns["is_label"] & valid, columns["is_exact"] & valid
    nearly = ((columns["segment_is_exact"] > 0.7) | (columns["score_closest"] > 0.95)) & valid
    too_general = ((features.below & nearly[:, None]).any(axis=2) & right).any(axis=1)
    signs = ((labelled, labelled.sum(axis=1) == 1), (named, named.any(axis=1)), (nearly, too_general))
    stale: Bools = np.any([applies & ~(terms & right).any(axis=1) for terms, applies in signs], axis=0)
    return stale


def _relations(questions: Questions, rows: Ints, terms: Ints) -> Ints:
    """What the hierarchy implies for every candidate, given the relation of one term."""
    named = questions.relations.gather(rows).cast(pl.String)
    stated = named.replace_strict(RELATIONS, range(len(RELATIONS)), default=UNKNOWN).to_numpy()[:, None]
    anchors, ancestors = questions.anchors[rows], questions.whole.hierarchy.ancestors
    above = ancestors.take(anchors).holds(terms)
    below = ancestors.take(terms.ravel()).holds(anchors.repeat(terms.shape[1])[:, None]).reshape(terms.shape)
    is_stated = (terms == anchors[:, None]) | (questions.gold.take(rows).holds(terms) & questions.is_curated)
    own = np.where(is_stated, stated, implied_relations(stated, above, below))
    return np.where(stated == UNKNOWN, UNKNOWN, own)
