"""Texts that training must not see."""

import zlib
from dataclasses import dataclass

import polars as pl

from termkin.ontology import Ontology, Scope
from termkin.text.normalise import word_bag

_ONE_IN = 40


@dataclass(frozen=True)
class Exclusions:
    """Texts to keep out of all training, in any word order.

    `queries` may stay as a term's own label. `strings` stay nowhere.
    """

    queries: pl.Series
    strings: pl.Series

    def allow(self, texts: pl.Series, is_label: pl.Series | bool = False) -> pl.Series:
        bags = word_bag(texts)
        is_query = bags.is_in(word_bag(self.queries).implode())
        return (~is_query | is_label) & ~bags.is_in(word_bag(self.strings).implode())


def reserved(ontology: Ontology) -> pl.Series:
    """Which of the names the encoders leave alone, so that the ranker can learn from unseen synonyms."""
    bags = word_bag(ontology.names["text"])
    labels = bags.filter(ontology.names["scope"] == Scope.LABEL)
    drawn = pl.Series([zlib.crc32(bag.encode()) % _ONE_IN == 0 for bag in bags], dtype=pl.Boolean)
    return drawn & ~bags.is_in(labels.implode())
