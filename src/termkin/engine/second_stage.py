"""Letting a cross-encoder choose among the terms that a quick encoder found."""

import numpy as np
import polars as pl

from termkin.encoders.cross import CrossEncoder

SHORTLIST = 30


def rescored(
    matches: pl.DataFrame, texts: pl.Series, names: pl.Series, second: CrossEncoder, top: int
) -> pl.DataFrame:
    """The first terms of each `answer`, scored by `name` again and sorted. A tie keeps its order."""
    listed = matches.filter(pl.int_range(pl.len()).over("answer") < max(SHORTLIST, top))
    scores = second.similarities(texts.gather(listed["answer"]), names.gather(listed["name"]))
    listed = listed.with_columns(score=scores.astype(np.float64).round(5))
    return listed.sort("answer", -pl.col("score"), maintain_order=True)
