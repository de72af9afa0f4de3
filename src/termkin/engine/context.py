"""Letting a description settle what a name leaves open."""

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.ranking.ranker import Ranking
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import distinct

_SHARPNESS = 10
_PLAUSIBLE = 0.02


def context_factors(contexts: pl.Series, ranking: Ranking, index: StaticIndex) -> Floats:
    """Move probability among the candidates that are plausible anyway, towards what the context is about."""
    if not (has_context := (contexts != "").to_numpy()).any():
        return np.ones(ranking.candidates.terms.shape)
    candidates, shares = ranking.candidates, ranking.shares[:, :-1]
    terms, is_name = candidates.terms, candidates.identical[..., 0] != candidates.NO_SCOPE
    plausible = is_name | (shares >= _PLAUSIBLE * shares.max(axis=1, keepdims=True))
    plausible &= candidates.valid & has_context[:, None]
    unique, places = distinct(pl.Series(terms[plausible]))
    profiles = _profiles(unique.to_numpy(), index)[places.to_numpy()]
    cosines = Vectors.of(index.encoder.encode(contexts))[np.nonzero(plausible)[0]].paired_cosines(profiles)
    odds = np.zeros(terms.shape)
    odds[plausible] = np.exp(_SHARPNESS * cosines)
    mean = (odds * shares).sum(axis=1, keepdims=True) / (plausible * shares).sum(axis=1, keepdims=True).clip(
        1e-30
    )
    return np.where(plausible, odds / mean.clip(1e-30), 1)


def _profiles(terms: Ints, index: StaticIndex) -> Vectors:
    """A term's label, definition and parents, each with the same weight."""
    ontology = index.names.ontology
    parents = ontology.hierarchy.parents.take(terms)
    of_parents = np.zeros((len(terms), index.vectors.codes.shape[1]), np.float32)
    np.add.at(of_parents, parents.rows, index.encoder.encode(ontology.terms["label"].gather(parents.values)))
    own = [index.encoder.encode(column) for column in ontology.terms.select("label", "definition")[terms]]
    return Vectors.of(np.sum([Vectors.of(part).units() for part in (*own, of_parents)], axis=0))
