"""Questions with known answers, made by holding some of a vocabulary's names and concepts out of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints
from termkin.insertion.wording import Wording
from termkin.ontology import Scope
from termkin.ontology.schema import IS_FIRM

NEW = -1
_MOST_CONCEPTS = 0.08
_MOST_SYNONYMS = 0.22
_WITH_RESPELLINGS = 0.85  # The share of held-out names that take along those with the same words.
_LABEL_ODDS = 0.3
_SMALL_BRANCH = 10

_IS_LABEL = pl.col("scope") == Scope.LABEL


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`kept` marks the rows of the names that stay. Each of `asked` joins its term in `gold`, or is `NEW`."""

    kept: Bools
    asked: Ints
    gold: Ints

    @classmethod
    def draw(cls, wording: Wording, joins: int, news: int, rng: np.random.Generator) -> Self:
        """About `joins` names of concepts that stay and `news` of concepts that go, if it can spare them."""
        names = wording.index.names
        count, hierarchy = len(names.term_of), names.ontology.hierarchy
        table = pl.DataFrame(
            {
                "term": names.term_of,
                "scope": names.ontology.names["scope"],
                "text": names.ontology.names["text"].str.to_lowercase(),
                "mark": wording.marks,
                "lot": rng.random(count),
            }
        )
        table = table.with_row_index("row").filter(names.string_of >= 0)

        # A concept takes all that is under it along. Half of them bring only a label, as new ones often do.
        share = min(_MOST_CONCEPTS, 2 * news / (table["term"].n_unique() + len(table)))
        drawn = (rng.random(len(names.ontology)) < share) & (hierarchy.descendant_counts <= _SMALL_BRANCH)
        gone = np.logical_or.reduceat(drawn[hierarchy.ancestors.values], hierarchy.ancestors.offsets[:-1])
        is_gone = gone[table["term"].to_numpy()]
        new = table.filter(is_gone).filter(_IS_LABEL | (pl.col("lot").first().over("term") < 0.5))
        rest = table.filter(~is_gone)
        joining = _spared(rest, joins)
        rest = rest.join(joining, on="row", how="anti")

        asked = pl.concat([new.with_columns(term=pl.lit(NEW, pl.Int64)), joining]).filter(IS_FIRM)
        # A name that is still there in any letter case is no question.
        asked = asked.join(rest, on="text", how="anti", maintain_order="left")
        asked = asked.filter(wording.forms.gather(asked["row"]).is_first_distinct())
        kept = np.bincount(rest["row"].to_numpy(), minlength=count) > 0
        return cls(kept, asked["row"].to_numpy(), asked["term"].to_numpy())


def _spared(names: pl.DataFrame, count: int) -> pl.DataFrame:
    """Some names, of which each leaves its concept another."""
    whole = pl.col("lot").last().over("term") < _WITH_RESPELLINGS
    spelling = pl.col("text").hash().reinterpret(signed=True)
    names = names.with_columns(group=pl.when(whole).then("mark").otherwise(spelling))
    groups = names.group_by("term", "group", maintain_order=True).agg(
        lot=pl.col("lot").first() / pl.when(_IS_LABEL.any()).then(_LABEL_ODDS).otherwise(1),
        names=pl.len(),
        usable=IS_FIRM.any(),
    )
    spare = groups.filter("usable").filter(pl.col("lot") < pl.col("lot").max().over("term")).sort("lot")
    taken = spare.filter(pl.col("names").cum_sum() <= (_MOST_SYNONYMS * pl.col("names").sum()).clip(0, count))
    return names.join(taken, on=["term", "group"], how="semi", maintain_order="left").drop("group")
