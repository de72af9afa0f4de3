"""The new names that are nearest to each other, and so may be synonyms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from polars import col

from termkin.arrays import Columns, Floats, Ints, largest
from termkin.insertion.abbreviations import SURE_FIT, expansions
from termkin.insertion.differences import Differences
from termkin.insertion.shortlist import Shortlist
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases
from termkin.retrieval.search import search
from termkin.retrieval.vectors import cosines_at

_PEERS = 4
_NEIGHBOURS = 16


@dataclass(frozen=True, eq=False)
class Peers:
    """For each text, the few `others` that may be its synonyms, their `cosines`, and its wider `neighbours`.

    `spelled_out` is how well a symbol fits another of the texts.
    """

    others: Ints
    cosines: Floats
    neighbours: Ints
    spelled_out: Floats

    @classmethod
    def among(cls, asked: Phrases) -> Self:
        found, _ = search(asked.vectors, asked.vectors, _NEIGHBOURS + 1)
        # A text is nearly always its own nearest, but may tie with others.
        texts = np.arange(len(asked))
        itself_last = np.argsort(found == texts[:, None], axis=1, kind="stable")
        neighbours = np.take_along_axis(found, itself_last[:, :-1], 1)
        others = neighbours[:, :_PEERS].copy()

        # A symbol is far from what it stands for, which so takes the place of its last peer.
        best = expansions(asked.symbols, asked.plain, 2).filter(col("symbol") != col("expansion"))
        short, long, fit = (column.to_numpy() for column in best.unique("symbol", keep="first"))
        missing = (fit >= SURE_FIT) & ~(others[short] == long[:, None]).any(axis=1)
        others[short[missing], -1:] = long[missing, None]
        cosines = cosines_at(asked.vectors, texts.repeat(others.shape[1]), others.ravel())
        return cls(others, cosines.reshape(others.shape), neighbours, largest(short, fit, len(asked)))

    def describe(self, rows: slice, asked: Phrases, vocabulary: Vocabulary, shortlist: Shortlist) -> Columns:
        """Those texts against each of their peers, and against all else that either is near to."""
        others, cosines = self.others[rows].ravel(), self.cosines[rows].ravel()
        texts = np.arange(len(asked))[rows].repeat(self.others.shape[1])
        columns = Differences.between(asked[texts], asked[others], vocabulary).columns
        others_near = {"old": shortlist.cosine, "new": self.cosines, "last": self.cosines[:, -1:]}
        for name, rivals in others_near.items():
            sides = rivals[texts].max(axis=1), rivals[others].max(axis=1)
            columns[f"over_both_{name}"] = cosines - np.maximum(*sides)
            columns[f"over_either_{name}"] = cosines - np.minimum(*sides)
        return columns

    def opinions(self, terms: Ints, values: Floats) -> Floats:
        """Texts by peers by candidates: the peer's value for the text's own candidate, or 0."""
        found = np.zeros((*self.others.shape, terms.shape[1]), np.float32)
        for place, peer in enumerate(self.others.T):
            found[:, place] = ((terms[..., None] == terms[peer][:, None]) * values[peer][:, None]).max(axis=2)
        return found

    def pooled(self, terms: Ints, chances: Floats, alike: Floats) -> Floats:
        """Each text's chances, averaged with those of the peers that are very likely its synonyms."""
        weights = alike[..., None] ** 4
        lent = (self.opinions(terms, chances) * weights).sum(axis=1)
        averaged: Floats = (chances + lent) / (1 + weights.sum(axis=1))
        return averaged
