"""The learned ranker: for each text, how likely each candidate is and how it relates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from termkin.arrays import Bools, Floats
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.ranking import second_opinion
from termkin.ranking.candidates import Candidates
from termkin.ranking.features import Columns, describe
from termkin.ranking.network import Lists, predict, stacked
from termkin.ranking.queries import Queries
from termkin.ranking.second_opinion import SecondOpinion, doubtful
from termkin.retrieval.index import StaticIndex

_WEIGHTS = "ranker.safetensors"


@dataclass(frozen=True, eq=False)
class Ranking:
    """`shares` has a column for each candidate and a last one for "none of these", and its rows sum to 1."""

    queries: Queries
    candidates: Candidates
    columns: Columns
    shares: Floats
    relations: Floats


@dataclass(frozen=True)
class Calibration:
    """Platt scaling from a candidate's share to the probability that a curator would choose it."""

    slope: float
    shift: float

    @classmethod
    def fit(cls, shares: Floats, right: Bools) -> Self:
        from scipy.optimize import minimize

        odds, signs = _log_odds(shares), np.where(right, -1, 1)

        def loss(line: Floats) -> float:
            prior = (line[0] - 1) ** 2 + line[1] ** 2  # Keeps a fit to a handful of rows sensible.
            return float(np.logaddexp(0, signs * (line[0] * odds + line[1])).sum() + prior)

        return cls(*map(float, minimize(loss, [1.0, 0.0], method="Nelder-Mead").x))

    def __call__(self, shares: Floats) -> Floats:
        probabilities: Floats = 1 / (1 + np.exp(-self.slope * _log_odds(shares) - self.shift))
        return probabilities


def _log_odds(shares: Floats) -> Floats:
    bounded = shares.astype(np.float64).clip(1e-7, 1 - 1e-4)
    odds: Floats = np.log(bounded / (1 - bounded))
    return odds


class Ranker:
    """A ranker's folder also holds the encoders that it was trained with, in `static` and `transformer`."""

    def __init__(self, model: Model, *, cascade: bool) -> None:
        self.encoder = StaticEncoder(Model.open(model.folder / "static"))
        self.calibration = Calibration(**model.settings["calibration"])
        self._columns: list[str] = model.settings["columns"]
        tensors = model.read(_WEIGHTS, load_file)
        count = len(tensors["word.bias"])
        self._members = [{name: stack[member] for name, stack in tensors.items()} for member in range(count)]
        self._second = SecondOpinion(Model.open(model.folder / "transformer")) if cascade else None

    @staticmethod
    def save(folder: Path, members: list[dict[str, Floats]]) -> None:
        save_file(
            {name: np.stack([member[name] for member in members]) for name in members[0]}, folder / _WEIGHTS
        )

    def rank(self, texts: pl.Series, index: StaticIndex, allowed: Bools, hints: pl.DataFrame) -> Ranking:
        queries = Queries.read(texts, index)
        candidates = Candidates.gather(queries, index, allowed, hints)
        features = describe(queries, candidates, index)
        lists, _, words = Lists.of(queries, index, features, candidates.valid, self._columns)
        shares, relations = predict(self._members, lists, words)
        if self._second and (asked := doubtful(shares[:, :-1])).any():
            opinion = self._second.columns(queries, candidates, index, asked)
            places = [self._columns.index(name) for name in second_opinion.COLUMNS]
            lists.pairs[..., places] = stacked(opinion, second_opinion.COLUMNS, asked.shape)
            rows = np.flatnonzero(asked.any(axis=1))
            shares[rows], relations[rows] = predict(self._members, lists[rows], words)
        return Ranking(queries, candidates, features.columns, shares, relations)
