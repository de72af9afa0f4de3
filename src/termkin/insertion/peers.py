"""The new names among themselves: which are synonyms, and what their company says of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Columns, Floats, Ints, largest
from termkin.insertion.differences import Differences
from termkin.insertion.shortlist import Shortlist
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases, hashed, initials
from termkin.retrieval.search import search

_PEERS = 4
_FAR = 0.4
_CROWD = 1000


@dataclass(frozen=True, eq=False)
class Peers:
    """For each text, its nearest `others` and their `cosines`."""

    others: Ints
    cosines: Floats

    @classmethod
    def among(cls, asked: Phrases) -> Self:
        found, cosines = search(asked.vectors, asked.vectors, _PEERS + 1)
        # A text is nearly always its own nearest, but may tie with others.
        itself_last = np.argsort(found == np.arange(len(found))[:, None], axis=1, kind="stable")[:, :-1]
        others = np.take_along_axis(found, itself_last, 1)
        cosines = np.take_along_axis(cosines, itself_last, 1)
        # An acronym is far from what it stands for, which so takes the place of its last peer.
        expansions = _expansions(asked)
        short = np.flatnonzero((expansions >= 0) & ~(others == expansions[:, None]).any(axis=1))
        others[short, -1:] = expansions[short, None]
        cosines[short, -1:] = asked.vectors[short].paired_cosines(asked.vectors[expansions[short]])[:, None]
        return cls(others, cosines)

    def company(self, asked: Phrases, vocabulary: Vocabulary, shortlist: Shortlist) -> Columns:
        """Columns that are all 0 for a text that comes alone.

        New concepts come with synonyms and siblings, and a release often rewords many names in one way.
        """
        terms, cosine, count = shortlist.terms, shortlist.cosine, len(vocabulary.ontology)
        first, changes = terms[:, 0], asked.marks[:, None] - vocabulary.wording.marks[shortlist.name]
        _, places, repeats = np.unique(np.where(shortlist.valid, changes, 0), False, True, True)
        supports = [theirs * cosines for theirs, cosines in self._in_turn(terms, cosine, self.cosines)]
        columns: Columns = {
            "crowd": np.full((1, 1), min(1, np.log(len(asked)) / np.log(_CROWD))),
            "nearest": (self.cosines.max(axis=1, initial=_FAR) - _FAR)[:, None],
            "nearer": (self.cosines[:, None] > cosine[..., None]).sum(axis=2),
            "spelled_out": (_expansions(asked) >= 0)[:, None],
            "rivals": np.log1p(np.bincount(first, minlength=count)[terms] - (terms == first[:, None])),
            "behind": (largest(first, cosine[:, 0], count)[terms] - cosine).clip(0) * (len(asked) > 1),
            "support": (np.max([0 * cosine, *supports], axis=0) - cosine.clip(0.3) + 0.3).clip(0),
            "pattern": np.log(repeats[places].reshape(terms.shape)) * (changes != 0) * shortlist.valid,
        }
        return {f"company_{name}": np.broadcast_to(values, terms.shape) for name, values in columns.items()}

    def describe(self, rows: slice, asked: Phrases, vocabulary: Vocabulary, shortlist: Shortlist) -> Columns:
        """Those texts against each of their peers, and against all else that either is near to."""
        others, cosines = self.others[rows], self.cosines[rows]
        texts = np.arange(len(asked))[rows].repeat(others.shape[1])
        columns = Differences.between(asked[texts], asked[others.ravel()], vocabulary).columns
        rivals = {
            "old": shortlist.cosine.max(axis=1),
            "first": self.cosines[:, 0],
            "last": self.cosines[:, -1],
        }
        for name, values in rivals.items():
            sides = values[texts], values[others.ravel()]
            columns[f"over_both_{name}"] = cosines.ravel() - np.maximum(*sides)
            columns[f"over_either_{name}"] = cosines.ravel() - np.minimum(*sides)
        return {name: values.reshape(others.shape) for name, values in columns.items()}

    def pooled(self, terms: Ints, chances: Floats, alike: Floats) -> Floats:
        """Each text's chances, averaged with those of the peers that are very likely its synonyms."""
        weights = alike**4
        lent = sum(theirs * weight for theirs, weight in self._in_turn(terms, chances, weights))
        averaged: Floats = (chances + lent) / (1 + weights.sum(axis=1, keepdims=True))
        return averaged

    def _in_turn(self, terms: Ints, values: Floats, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each peer in turn, its values for the text's own candidates, and its weight."""
        for peer, weight in zip(self.others.T, weights.T, strict=True):
            same = terms[..., None] == terms[peer][:, None]
            yield (same * values[peer][:, None]).max(axis=2), weight[:, None]


def _expansions(asked: Phrases) -> Ints:
    """For each text, the first other whose initials it is, or -1."""
    longer = pl.DataFrame({"short": hashed(initials(asked.forms))}).with_row_index()
    longer = longer.filter(asked.forms.str.count_matches(" ") >= 2).unique("short", keep="first")
    found = pl.Series(hashed(asked.forms)).replace_strict(
        longer["short"], longer["index"].cast(pl.Int64), default=-1
    )
    return np.where(found == np.arange(len(asked)), -1, found)
