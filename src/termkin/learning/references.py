"""The right answers of a task, as `source` and `target` positions."""

import numpy as np
import polars as pl

from termkin.arrays import Bools
from termkin.ontology import Ontology


def through_hub(links: pl.DataFrame, source: Ontology, target: Ontology) -> pl.DataFrame:
    """The pairs that one hub term stands for. `links` joins a `subject_id` to an `id`, either way round.

    A link straight from a source to a target counts too.
    """
    both_ways = [
        links.select(hub=one, id=other) for one, other in (("subject_id", "id"), ("id", "subject_id"))
    ]
    ends = pl.concat([*both_ways, links.select(hub="subject_id", id="subject_id")]).drop_nulls()

    def members(ontology: Ontology, side: str) -> pl.DataFrame:
        terms = ontology.current(ontology.positions(ends["id"]))
        return pl.DataFrame({"hub": ends["hub"], side: terms}).filter(terms >= 0).unique()

    pairs = members(source, "source").join(members(target, "target"), on="hub").drop("hub")
    return pairs.unique().sort("source", "target")


def subsumptions(equivalences: pl.DataFrame, target: Ontology, seed: int) -> tuple[pl.DataFrame, Bools]:
    """Each source under its equivalent's parents, and which equivalents must then be deleted.

    As in Bio-ML, a class that is some source's answer stays, and a deleted class is no answer. The pairs
    are taken in a seeded order, and keep the deleted class as `equivalent`.
    """
    deleted, answers = np.zeros((2, len(target)), bool)
    rows = []
    groups = equivalences.group_by("source", maintain_order=True).agg("target")
    for source, equivalents in groups.sample(fraction=1, shuffle=True, seed=seed).iter_rows():
        found = [
            (source, parent, equivalent)
            for equivalent in equivalents
            for parent in target.hierarchy.parents[equivalent].tolist()
            if target.alignable[parent] and not deleted[parent] and parent not in equivalents
        ]
        if found and not answers[equivalents].any():
            deleted[equivalents] = answers[[parent for _, parent, _ in found]] = True
            rows += found
    pairs = pl.DataFrame(rows, dict.fromkeys(("source", "target", "equivalent"), pl.Int64), orient="row")
    return pairs.unique(["source", "target"], keep="first").sort("source", "target"), deleted


def splits(pairs: pl.DataFrame, seed: int) -> dict[str, pl.DataFrame]:
    """Bio-ML's 20, 10 and 70% of the sources, and its 10 and 90% for systems that need no training."""
    sources = pairs["source"].unique().sort().shuffle(seed)
    place = pl.col("source").replace_strict(sources, np.arange(len(sources))) / len(sources)
    train, validation, test = place < 0.2, place.is_between(0.2, 0.3, "left"), place >= 0.3
    parts = {"train": train, "val": validation, "test": test}
    parts |= {"unsupervised/val": validation, "unsupervised/test": ~validation}
    return {"full": pairs} | {name: pairs.filter(part) for name, part in parts.items()}
