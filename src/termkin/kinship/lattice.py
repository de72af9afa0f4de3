"""The few formal concepts that matter for matching: those with only a few classes from each ontology.

No lattice is built. A concept is found from one object or one attribute, by a join.
"""

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.kinship.judge import Pairs
from termkin.kinship.pool import Pool

_MOST_PAIRS = 36


def sharing(pool: Pool, terms: Ints, attributes: Ints, most: int = _MOST_PAIRS) -> pl.DataFrame:
    """The pairs `a`, `b` that share an attribute which gives at most `most` pairs."""
    incidence = pl.DataFrame({"term": terms.astype(np.int64), "attribute": attributes}).unique()
    in_source = pl.col("term") < pool.split
    size = (in_source.sum().cast(pl.Int64) * (~in_source).sum()).over("attribute")
    incidence = incidence.filter(size.is_between(1, most))
    sources, targets = incidence.filter(in_source), incidence.filter(~in_source)
    return sources.rename({"term": "a"}).join(targets.rename({"term": "b"}), on="attribute").drop("attribute")


def lexical_anchors(pool: Pool) -> Ints:
    """Each term's mate, or -1: a class with which it alone shares more names than with any other."""
    names = pool.firm_names
    # Acronyms are too often shared by chance.
    names = names.where(~pool.lexicon.is_short[pool.string_of[names.values]] | (names.places == 0))
    labels = names.first(1)
    pairs = pl.concat(sharing(pool, each.rows, pool.bag_of[each.values], 1) for each in (names, labels))
    votes, count = pairs.group_by("a", "b").len(), pl.col("len")
    is_best = [(count == count.max().over(side)) & (pl.len().over(side, "len") == 1) for side in "ab"]
    return mates(len(pool), Pairs.from_frame(votes.filter(*is_best)))


def mates(count: int, pairs: Pairs) -> Ints:
    found = np.full(count, -1)
    found[pairs.a], found[pairs.b] = pairs.b, pairs.a
    return found


def lexical_pairs(pool: Pool) -> pl.DataFrame:
    """Classes that share a whole name, however it is spaced, or a stem that hardly any other has."""
    names, lexicon = pool.names, pool.lexicon
    strings, stems = pool.string_of[names.values], pool.stems(names)
    return pl.concat(
        [
            sharing(pool, names.rows, lexicon.bags[strings]),
            sharing(pool, names.rows, lexicon.letters[strings]),
            sharing(pool, stems.rows, stems.values, 2),
        ]
    )
