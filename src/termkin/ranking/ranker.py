"""The learned ranker: for each text, how likely each candidate is and how it relates."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save

from termkin.arrays import Bools, Floats, Ints
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.parallel import THREADS_A_WORKER
from termkin.ranking import second_opinion
from termkin.ranking.calibration import Calibration
from termkin.ranking.candidates import Candidates
from termkin.ranking.effort import OF_A_PART, Effort, promise
from termkin.ranking.features import Features, describe
from termkin.ranking.name_cues import NameCues
from termkin.ranking.network import Lists, predict, stacked
from termkin.ranking.popularity import Popularity
from termkin.ranking.queries import Queries
from termkin.ranking.relations import RelationModel
from termkin.ranking.second_opinion import SecondOpinion, decisive
from termkin.retrieval.index import StaticIndex

_NETWORKS = "ranker.safetensors"
_RELATIONS = "relations.safetensors"


@dataclass(frozen=True, eq=False)
class Ranking:
    """`shares` has a column for each candidate and a last one for "none of these", and its rows sum to 1.

    `relations` has each candidate's probability of each relation.
    """

    queries: Queries
    candidates: Candidates
    features: Features
    shares: Floats
    relations: Floats


class Ranker:
    """A ranker's folder also holds the encoders that it was trained with, in `static` and `transformer`."""

    def __init__(self, model: Model, effort: Effort) -> None:
        self.effort = effort
        static = Model.open(model.folder / "static")
        self.encoder, self._popularity = StaticEncoder(static), Popularity(static)
        self.calibration = Calibration(**model.settings["calibration"])
        self._columns: list[str] = model.settings["columns"]
        tensors = model.read(_NETWORKS, load_file)
        count = len(tensors["word.bias"])
        self._members = [{name: stack[member] for name, stack in tensors.items()} for member in range(count)]
        self._relations = RelationModel(**model.read(_RELATIONS, load_file))
        self._second = SecondOpinion(Model.open(model.folder / "transformer"), THREADS_A_WORKER)

    @staticmethod
    def save(folder: Path, members: list[dict[str, Floats]], relations: RelationModel) -> None:
        stacks = {name: np.stack([member[name] for member in members]) for name in members[0]}
        for name, tensors in ((_NETWORKS, stacks), (_RELATIONS, vars(relations))):
            (folder / name).write_bytes(save(tensors))

    def prepare(self, index: StaticIndex, allowed: Bools) -> None:
        """Build what ranking will need, before threads race to."""
        index.search(allowed)
        index.derived(NameCues)

    def rank(
        self, texts: pl.Series, index: StaticIndex, allowed: Bools, hints: pl.DataFrame, effort: Effort
    ) -> Ranking:
        """`hints` pairs a `text` with a `term` that must compete."""
        queries = Queries.read(texts, index)
        candidates = Candidates.gather(queries, index, allowed, hints, effort.reach)
        return self._ranking(queries, candidates, index, effort)

    def rank_among(self, texts: pl.Series, index: StaticIndex, terms: Ints) -> Ranking:
        """With no search and no second opinion: only each text's `terms` compete. They are padded with -1."""
        queries = Queries.read(texts, index)
        candidates = Candidates.of(queries, index, terms, np.zeros(terms.shape, bool))
        return self._ranking(queries, candidates, index, replace(OF_A_PART, networks=self.effort.networks))

    def _ranking(
        self, queries: Queries, candidates: Candidates, index: StaticIndex, effort: Effort
    ) -> Ranking:
        if effort.candidates < candidates.terms.shape[1]:
            candidates = candidates.best(
                promise(queries, candidates, index, self._popularity), effort.candidates
            )
        features = describe(queries, candidates, index, self._popularity)
        lists, _, words = Lists.of(queries, index, features, candidates.valid, self._columns)
        members = self._members[: effort.networks]
        shares, relations = predict(members, lists, words), self._relations(lists, words)
        if effort.second_opinion and (asked := decisive(shares[:, :-1], queries)).any():
            opinion = self._second.columns(queries, candidates, index, asked)
            places = [self._columns.index(name) for name in second_opinion.COLUMNS]
            lists.pairs[..., places] = stacked(opinion, second_opinion.COLUMNS, asked.shape)
            rows = np.flatnonzero(asked.any(axis=1))
            shares[rows] = predict(members, lists[rows], words)
        return Ranking(queries, candidates, features, shares, relations)
