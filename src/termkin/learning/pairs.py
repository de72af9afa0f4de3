"""Texts whose similarity is known, and batches of them that cover its whole range."""

import random
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal, Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints, Ragged
from termkin.errors import InputError
from termkin.learning.rewrites import rewrite
from termkin.ontology.measures import Profiles

HoldOut = Literal["studies", "texts", "pairs", "none"]

_ONE_IN = 10
_FEWEST = 3
_MOST_CHECKED = 2000
_GROUP = 4
_PLAIN_SHARE = 0.4
_REWRITTEN_SHARE = 0.15
_DROPPED_SHARE = 0.07


@dataclass(frozen=True, eq=False)
class Items:
    """Terms or annotated texts, of which only the latter have `studies`.

    `wordings` lists each item's rows of `texts`, the plainest first. `odds` is how often to draw it.
    """

    texts: pl.Series
    wordings: Ragged
    profiles: Profiles
    odds: Ints
    studies: pl.Series | None = None

    def plainest(self, items: Ints) -> Ints:
        return self.wordings.values[self.wordings.offsets[items]]

    def wording(self, items: Ints, rng: np.random.Generator) -> Ints:
        is_plain = rng.random(len(items)) < _PLAIN_SHARE
        return np.where(is_plain, self.plainest(items), any_of(self.wordings, items, rng))


@dataclass(frozen=True, eq=False)
class Batch:
    """`targets` has the similarity of every pair of the texts, of which those in `used` count."""

    texts: list[str]
    targets: Floats
    used: Bools


@dataclass(frozen=True, eq=False)
class Pairs:
    """Items divided into the `learned`, repeated by their odds, and the `checked`; or else by pair."""

    items: Items
    hold_out: HoldOut
    learned: Ints
    checked: Ints

    @classmethod
    def split(cls, corpus: Items, hold_out: HoldOut | None, seed: int) -> Self:
        """Hold out a tenth. Unless told, that is of the studies if there are ten, and else of the texts."""
        rng = np.random.default_rng(seed)
        items = rng.permutation(np.flatnonzero(corpus.wordings.lengths))
        studies = pl.Series(dtype=pl.String) if corpus.studies is None else corpus.studies
        names = studies.unique(maintain_order=True)
        hold_out = hold_out or ("studies" if len(names) >= _ONE_IN else "texts")
        held = np.full(len(items), False)
        if hold_out == "studies":
            if len(names) < 2:
                raise InputError("holding out studies needs annotated texts from at least two")
            held = studies.is_in(names.shuffle(seed)[::_ONE_IN].implode()).to_numpy()[items]
        elif hold_out == "texts":
            held[: np.clip(len(items) // _ONE_IN, _FEWEST, _MOST_CHECKED)] = True
        if (~held).sum() < _FEWEST:
            raise InputError(f"too little to train on: there are {len(items)} texts")
        learned, checked = items[~held], items if hold_out == "pairs" else items[held]
        return cls(corpus, hold_out, learned.repeat(corpus.odds[learned]), checked[:_MOST_CHECKED])

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        """Small groups, each under one subsumer of its first member.

        The subsumer is anything from a root to a leaf, so pairs within groups cover the range of similarity,
        while those between groups are as random pairs are.
        """
        firsts = rng.choice(self.learned, -(-size // _GROUP))
        shared = any_of(self.items.profiles.subsumers, firsts, rng)
        others = any_of(self._members, shared.repeat(_GROUP - 1), rng)
        items = np.concatenate([firsts, others])[:size]
        rows = self.items.wording(items, rng)
        texts = self.items.texts.gather(rows)
        used = rows[:, None] != rows
        if self.hold_out == "pairs":
            used &= ~_is_held(items)
        written = rewritten(texts, rng) if self.items.studies is None else _thinned(texts, rng)
        return Batch(written, self.items.profiles.among(items), used)

    def check(self) -> Batch:
        """The pairs that no batch teaches, each once."""
        items = self.checked
        texts = self.items.texts.gather(self.items.plainest(items))
        used = np.triu(_is_held(items) if self.hold_out == "pairs" else np.full((len(items),) * 2, True), 1)
        return Batch(texts.to_list(), self.items.profiles.among(items), used)

    @cached_property
    def _members(self) -> Ragged:
        lists = self.items.profiles.subsumers.take(self.learned)
        return Ragged.from_pairs(lists.values, self.learned[lists.rows], 0)


def any_of(lists: Ragged, rows: Ints, rng: np.random.Generator) -> Ints:
    """A random value from each of the given lists, none of which is empty."""
    return lists.values[rng.integers(lists.offsets[rows], lists.offsets[rows + 1])]


def rewritten(names: pl.Series, rng: np.random.Generator, share: float = _REWRITTEN_SHARE) -> list[str]:
    noise = random.Random(int(rng.integers(1 << 62)))
    return [rewrite(name, noise) if noise.random() < share else name for name in names]


def _thinned(texts: pl.Series, rng: np.random.Generator) -> list[str]:
    """Without a word here and there, so that no one word is relied on."""
    return [
        " ".join(compress(words, rng.random(len(words)) >= _DROPPED_SHARE * (len(words) > 2)))
        for words in map(str.split, texts)
    ]


def _is_held(items: Ints) -> Bools:
    """One pair in ten, by a hash that is the same either way round."""
    keys = (items.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    keys ^= keys >> np.uint64(31)
    held: Bools = (keys[:, None] * keys >> np.uint64(32)) % np.uint64(_ONE_IN) == 0
    return held
