"""Rows that are one concept: duplicates in a list, or the same variable in several cohorts."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.comparison.answers import IS_ACCEPTED
from termkin.comparison.traits import Traits
from termkin.formats.tables.columns import distinct_names
from termkin.results import Status


def grouped(links: pl.DataFrame, marks: Ints, reach: int) -> Ints:
    """Each row's group, named by its first row. `links` has each pair `a`, `b` once, strongest first.

    Two groups merge if half of the pairs between them are linked, so that no chain leads from one thing to
    another, and if no two of their rows have the same mark. A row has at most `reach` links.
    """
    group = list(range(len(marks)))
    members = {row: {row: mark} for row, mark in enumerate(marks.tolist())}
    between: defaultdict[int, Counter[int]] = defaultdict(Counter)
    pairs = links.select("a", "b").rows()
    for a, b in pairs:
        between[a][b] = between[b][a] = 1
    for a, b in pairs:
        kept, gone = sorted((group[a], group[b]))
        fewer, more = sorted((len(members[kept]), len(members[gone])))
        if kept == gone or 2 * between[kept][gone] < fewer * min(more, reach):
            continue
        if set(members[kept].values()).isdisjoint(members[gone].values()):
            for other, count in between.pop(gone).items():
                del between[other][gone]
                if other != kept:
                    between[kept][other] = between[other][kept] = between[kept][other] + count
            for row in members[gone]:
                group[row] = kept
            members[kept] |= members.pop(gone)
    return np.array(group, np.int64)


def summary(links: pl.DataFrame, groups: Ints, texts: pl.Series) -> pl.DataFrame:
    """For each `group`: its best linked text as `concept`, its weakest link, and what needs a look."""
    rows = pl.DataFrame({"group": groups, "concept": texts}).with_row_index("row").cast({"row": pl.Int64})
    a, b = (groups[links[side].to_numpy()] for side in "ab")
    inner = links.with_columns(group=a).filter(a == b)
    pull = (
        pl.concat([inner.select("merit", row=side) for side in "ab"])
        .group_by("row")
        .agg(pl.sum("merit").round(2))
    )
    central = rows.join(pull, on="row", how="left").sort(
        "group", -pl.col("merit"), pl.col("concept").str.len_chars(), "row"
    )
    verdicts = inner.group_by("group").agg(
        pl.min("confidence").round(3),
        status=pl.when(IS_ACCEPTED.all())
        .then(pl.lit(Status.ACCEPT.value))
        .otherwise(pl.lit(Status.REVIEW.value)),
        differences=pl.col("differences")
        .str.split("; ")
        .explode()
        .drop_nulls()
        .unique(maintain_order=True)
        .str.join("; "),
    )
    concepts = central.unique("group", keep="first", maintain_order=True).select("group", "concept")
    concepts = concepts.join(verdicts, on="group", how="left", maintain_order="left")
    is_blank = ~pl.col("concept").str.contains(r"\S") & pl.col("status").is_null()
    return concepts.filter(~is_blank).with_columns(pl.col("differences").replace("", None))


def cohort_table(cohorts: Sequence[Traits], groups: Ints, concepts: pl.DataFrame) -> pl.DataFrame:
    """A row for each concept, the most widely shared first, with each cohort's variable and its id."""
    own = ["concept", "cohorts", "confidence", "status", "differences"]
    names = distinct_names([*own, *(cohort.name + end for cohort in cohorts for end in ("", "_id"))])[
        len(own) :
    ]
    table = concepts.with_columns(cohorts=np.bincount(groups)[concepts["group"].to_numpy()])
    parts = np.split(groups, np.cumsum([len(cohort) for cohort in cohorts])[:-1])
    for cohort, part, text, id in zip(cohorts, parts, names[::2], names[1::2], strict=True):
        cells = pl.DataFrame({text: cohort.frame["text"], id: cohort.frame["id"], " group": part})
        table = table.join(cells, left_on="group", right_on=" group", how="left", maintain_order="left")
    return table.sort("cohorts", descending=True, maintain_order=True).select(*own, *names)
