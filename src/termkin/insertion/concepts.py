"""New names that are synonyms make one new concept, which has a provisional id and suggested parents."""

import numpy as np
import polars as pl
from polars import col
from scipy.sparse.csgraph import connected_components

from termkin.arrays import Floats, Ints, marked
from termkin.engine.parents import suggest_parents
from termkin.insertion.peers import Peers
from termkin.insertion.wording import counted
from termkin.ontology import Ontology, Scope
from termkin.ontology.pruning import pruned
from termkin.text.cues import is_acronym

PARENT_COLUMNS = ("parent_ids", "parent_labels", "parent_confidences")

_SYNONYMS_FROM = 0.75  # Higher than even odds, since one wrong link merges two whole groups.
_PARENTS = 3
_LEAST_CONFIDENCE = 0.4
_LARGEST_TARGET = 100_000


def grouped(new: pl.DataFrame, peers: Peers, alike: Floats, ontology: Ontology) -> pl.Series:
    """The provisional id for each row of `new`, which has a `form`, `type` and `code`."""
    texts, places = np.nonzero(alike >= _SYNONYMS_FROM)
    synonyms = pl.DataFrame({"form": texts, "other": peers.others[texts, places]}).cast(pl.UInt32)
    rows = new.select("form", "code", col("type").str.to_lowercase()).with_row_index("row")
    first = col("row").first()
    leaders = rows.filter(col("row") == first.over("form", "type"))
    by_text = leaders.join(synonyms, on="form").join(
        leaders, left_on=["other", "type"], right_on=["form", "type"], nulls_equal=True
    )
    links = pl.concat(
        [
            by_text.select("row", "row_right"),
            rows.select("row", row_right=first.over("form", "type")),
            rows.drop_nulls("code").select("row", row_right=first.over("code")),
        ]
    )
    graph = counted(links["row"].to_numpy(), links["row_right"].to_numpy(), (len(new), len(new)))
    _, groups = connected_components(graph, directed=False)
    taken = ontology.terms["id"].str.extract(r"\bNEW:?(\d{7})$").cast(pl.Int64).fill_null(0).to_numpy().max()
    return ("NEW:" + pl.Series(groups + taken + 1).cast(pl.String).str.zfill(7)).alias("new_concept")


def with_scopes(names: pl.DataFrame) -> pl.DataFrame:
    """Each `id`'s label is its first `text` that is neither an acronym nor inverted, if it has one."""
    flaws = pl.lit(is_acronym(names["text"])).cast(pl.Int8) * 2 + col("text").str.contains(", ")
    flawed = names.with_columns(flaws=flaws)
    is_label = (pl.int_range(pl.len()) == col("flaws").arg_min()).over("id")
    scope = pl.when(is_label).then(pl.lit(Scope.LABEL.value)).otherwise(pl.lit(Scope.EXACT.value))
    return flawed.with_columns(scope=scope).drop("flaws")


def parents(names: pl.DataFrame, near: Ints, ontology: Ontology) -> pl.DataFrame:
    """`PARENT_COLUMNS` for each `new_concept`, likeliest first. `names` has their `id` and `text`.

    Of a huge hierarchy, only the terms that are `near` the names compete, with their siblings and ancestors.
    """
    count, edges = len(ontology), ontology.hierarchy.parents
    placed = ((edges.lengths > 0) | marked(count, edges.values)) & ontology.live
    if placed.sum() > _LARGEST_TARGET:
        siblings = edges.rows[marked(count, edges.take(near).values)[edges.values]]
        placed &= marked(count, ontology.hierarchy.ancestors.take(np.union1d(near, siblings)).values)
    if names.is_empty() or not placed.any():
        return pl.DataFrame(schema=dict.fromkeys(("new_concept", *PARENT_COLUMNS), pl.String))
    concepts, target = Ontology.from_frames(with_scopes(names)), pruned(ontology, placed)
    found = suggest_parents(concepts, target, _PARENTS).filter(col("confidence") >= _LEAST_CONFIDENCE)
    terms = target.terms[found["term"]]
    cells = terms["id"], terms["label"], found["confidence"].cast(pl.Float64).round(2).cast(pl.String)
    table = pl.DataFrame(dict(zip(PARENT_COLUMNS, cells, strict=True)))
    table = table.with_columns(new_concept=concepts.terms["id"].gather(found["subject"]))
    return table.group_by("new_concept").agg(pl.all().str.join("|"))
