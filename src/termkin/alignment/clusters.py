"""Among three or more ontologies: groups of equivalent terms, with at most one from each ontology."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints


def consistent(a: Ints, b: Ints, owners: Ints) -> Bools:
    """Which of the pairs, best first, can stand without a chain of them joining two terms of one ontology."""
    groups: dict[int, dict[int, int]] = {}
    kept = np.ones(len(a), bool)
    for pair, terms in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        one, other = (groups.setdefault(term, {int(owners[term]): term}) for term in terms)
        if one is other:
            continue
        if one.keys() & other.keys():
            kept[pair] = False
        else:
            one |= other
            groups |= dict.fromkeys(other.values(), one)
    return kept


def implied(pairs: pl.DataFrame) -> pl.DataFrame:
    """The further pairs `a`, `b` that chains imply. The likeliest chain passes through `via`."""
    steps = pl.concat(
        [pairs.select("a", "b", "confidence"), pairs.select(a="b", b="a", confidence="confidence")]
    )
    known, last, found = steps.select("a", "b"), steps, []
    while True:
        longer = last.select("a", "confidence", via="b").join(
            steps.select("b", via="a", further="confidence"), on="via"
        )
        longer = longer.filter(pl.col("a") != pl.col("b")).join(known, on=["a", "b"], how="anti")
        longer = longer.select("a", "b", "via", pl.col("confidence") * pl.col("further"))
        last = longer.sort(-pl.col("confidence"), "via").unique(["a", "b"], keep="first")
        found.append(last)
        if last.is_empty():
            return pl.concat(found).filter(pl.col("a") < pl.col("b")).sort("a", "b")
        known = pl.concat([known, last.select("a", "b")])
