"""An insertion task from two releases of one vocabulary, whose editors' decisions are the gold."""

from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.evaluation.insertion import NEW
from termkin.formats.tables.writing import write_delimited
from termkin.ontology import Ontology
from termkin.ontology.schema import IS_FIRM

_KEY = col("text").str.to_lowercase().alias("key")


def new_names(old: Ontology, new: Ontology) -> pl.DataFrame:
    """The later release's labels and exact synonyms that the earlier lacks in any letter case.

    `source_id` is the name's concept in the later release. `gold` is that concept if the earlier one had it,
    or else the retired concept that it took over, by replacement or by its label, or else `NEW`.
    """
    earlier, later = _live_names(old), _live_names(new)
    same = new.positions(old.terms["id"])
    successor = new.current(same)
    if not (old.live & (successor >= 0)).any():
        raise InputError(f"{old.sources[0].name} and {new.sources[0].name} have no live id in common")
    concepts = old.terms.select(gold="id", text="label").with_columns(term=successor).filter(old.live)
    retired = concepts.filter(col("term") < 0).select("gold", _KEY)
    by_label = retired.join(later.select("term", _KEY), on="key", maintain_order="left_right")
    is_itself = new.terms["id"].gather(np.maximum(concepts["term"], 0)) == concepts["gold"]
    heirs = pl.concat(
        [
            each.select(col("term").cast(pl.Int64), "gold")
            for each in (concepts.filter(is_itself), concepts, by_label)
        ]
    )
    return (
        later.filter(IS_FIRM)
        .with_columns(_KEY)
        .join(earlier.select(_KEY), on="key", how="anti", maintain_order="left")
        .join(heirs.unique("term", keep="first"), on="term", how="left", maintain_order="left")
        .select("text", source_id="id", gold=col("gold").fill_null(NEW))
    )


def write_task(old: Ontology, new: Ontology, folder: Path) -> pl.DataFrame:
    """Write `old.tsv`, `old_parents.tsv` and `new.tsv`, and return the last."""
    # Shuffled, or a name's neighbours would give its concept away.
    names, ids = new_names(old, new).sample(fraction=1, shuffle=True, seed=0), old.terms["id"]
    if names.is_empty():
        raise InputError(f"{new.sources[0].name} {new.sources[0].release} has no name that the earlier lacks")
    edges = old.hierarchy.parents
    live = old.live[edges.rows] & old.live[edges.values]
    tables = {
        "old": _live_names(old).select("id", kind=col("scope").cast(pl.String), text="text"),
        "old_parents": pl.DataFrame(
            {"child": ids.gather(edges.rows[live]), "parent": ids.gather(edges.values[live])}
        ),
        "new": names,
    }
    for name, table in tables.items():
        if len(table):
            with (folder / f"{name}.tsv").open("wb") as file:
                write_delimited([table], file, "\t")
    return names


def _live_names(ontology: Ontology) -> pl.DataFrame:
    names = ontology.names.filter(ontology.live[ontology.names["term"].to_numpy()])
    return names.with_columns(col("term").cast(pl.Int64), id=ontology.terms["id"].gather(names["term"]))
