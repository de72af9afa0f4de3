"""Measures for a task in which each name joins a concept or is a new one."""

import numpy as np
import polars as pl

from termkin.evaluation.judging import Judge
from termkin.evaluation.statistics import Estimate
from termkin.ontology import Ontology
from termkin.results import Status

NEW = "NEW"
RECALL_AT = (1, 5, 10, 50, 100)

_SAYS_NEW = pl.col("id").str.to_uppercase() == NEW


def is_insertion_task(gold: pl.DataFrame) -> bool:
    return bool(gold.select(_SAYS_NEW.any()).item())


def score_insertion(
    lines: pl.DataFrame, gold: pl.DataFrame, ontology: Ontology | None = None
) -> dict[str, Estimate]:
    """Both tables are as `read_mappings` gives them, best first. A null id or `NEW` is a new concept.

    A pair is a name and the concept that it joins. A measure without rows is left out, and so is recall
    past the end of the system's lists.
    """
    lines, gold = (each.with_columns(id=pl.when(~_SAYS_NEW).then("id")) for each in (lines, gold))
    judge = Judge(gold, ontology, original_ids=False)
    rows, listed = judge.judge(lines), judge.judge(lines.drop_nulls("id"))
    is_join = rows["gold_ids"].list.first().ne("").to_numpy()
    says_join, right = rows["id"].is_not_null().to_numpy(), rows["right"].to_numpy()
    accepted = says_join & rows["status"].eq_missing(Status.ACCEPT.value).to_numpy()
    depth = listed.select(pl.col("answers").max()).item() or 0
    ranks = listed["rank"].fill_null(max(RECALL_AT) + 1).to_numpy()
    hits = {
        "accuracy": right,
        "accuracy on joins": right[is_join],
        "accuracy on new names": right[~is_join],
        "pair precision": right[says_join],
        "pair recall": right[is_join],
        "pair F1": np.concatenate([right[is_join], right[says_join & ~right]]),
        "precision of accepted joins": right[accepted],
        **{f"recall at {k}": ranks[is_join] <= k for k in RECALL_AT if k <= depth},
    }
    return {
        name: Estimate.f1(values) if name == "pair F1" else Estimate.proportion(values)
        for name, values in hits.items()
        if len(values)
    }
