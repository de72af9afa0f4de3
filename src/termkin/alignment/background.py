"""Evidence from outside the names: shared ids, cross-references, and third ontologies."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from termkin.kinship.names import with_names
from termkin.ontology import Ontology, Scope
from termkin.ontology.identifiers import curies
from termkin.ontology.schema import IS_FIRM
from termkin.text.fragments import fragment_of, is_wordy, spaced
from termkin.text.normalise import word_bag

_LOOSE = [Scope.NARROW, Scope.BROAD]
_PAIRS = pl.Schema({"a": pl.Int64(), "b": pl.Int64()})


def same_ids(source: Ontology, target: Ontology) -> pl.DataFrame:
    """The terms that both ontologies hold. Bare codes and short numbers are each ontology's own."""
    ids = [
        side.terms.with_row_index(name)
        .filter(side.alignable, pl.col("id").str.contains(r"://|^[A-Za-z][\w.]*:.{4}"))
        .select(name, "id")
        for name, side in (("a", source), ("b", target))
    ]
    return ids[0].join(ids[1], on="id").drop("id").cast(_PAIRS)


def cross_references(source: Ontology, target: Ontology) -> pl.DataFrame:
    """The pairs `a`, `b` of which one refers to the other, and to nothing else there."""
    forward, backward = _references(source, target), _references(target, source)
    return pl.concat([forward.select(a="own", b="other"), backward.select(a="other", b="own")]).unique(
        maintain_order=True
    )


def through(
    backgrounds: Sequence[Ontology], source: Ontology, target: Ontology
) -> tuple[Ontology, Ontology, pl.DataFrame]:
    """The two with the backgrounds' names added, and the pairs that a background has as one concept."""
    linked, sides = [pl.DataFrame(schema=_PAIRS)], [source, target]
    for background in backgrounds:
        found = [_concepts(side, background) for side in (source, target)]
        firm = background.names.filter(IS_FIRM).select("text", concept=pl.col("term").cast(pl.Int64))
        for number, concepts in enumerate(found):
            added = concepts.join(firm, on="concept", maintain_order="left_right")
            added = added.with_columns(scope=pl.lit(Scope.RELATED.value), type=pl.lit("background"))
            sides[number] = with_names(sides[number], added, background.fingerprint)
        linked.append(found[0].join(found[1], on="concept").select(a="term", b="term_right"))
    return sides[0], sides[1], pl.concat(linked).unique().sort("a", "b")


def _concepts(ontology: Ontology, background: Ontology) -> pl.DataFrame:
    """The background's `concept` for each `term`, by id, cross-reference or the best shared name."""
    by_id = pl.concat([same_ids(ontology, background), cross_references(ontology, background)])
    # A cross-reference to an ontology without codes spells out the class's name.
    xrefs = background.annotations.filter(pl.col("value").str.contains("://"), key="xref")
    fragment = fragment_of(pl.col("value"))
    spelled = xrefs.filter(is_wordy(fragment)).select("term", text=spaced(fragment), rank=pl.lit(0, pl.Int64))

    def names(side: Ontology, *more: pl.DataFrame) -> pl.DataFrame:
        stated = side.names.filter(~pl.col("scope").is_in(_LOOSE))
        rank = pl.col("scope").replace_strict(
            {Scope.LABEL: 1, Scope.RELATED: 4}, default=2, return_dtype=pl.Int64
        )
        rows = pl.concat([stated.select("term", "text", rank=rank), *more])
        rows = rows.filter(side.alignable[rows["term"].to_numpy()], pl.col("text").str.len_chars() > 2)
        return rows.select(pl.col("term").cast(pl.Int64), "rank", bag=word_bag(rows["text"]))

    by_name = names(ontology).join(names(background, spelled), on="bag")
    by_name = by_name.select(a="term", b="term_right", rank=pl.col("rank") + pl.col("rank_right"))
    pairs = pl.concat([by_id.with_columns(rank=pl.lit(0, pl.Int64)), by_name]).group_by("a", "b").min()
    # A class takes its best concept, and a concept its best class, unless two are as good.
    for side in ("a", "b"):
        pairs = pairs.filter(pl.col("rank") == pl.min("rank").over(side))
        pairs = pairs.filter(pl.col(side).is_unique() | (side == "b"))
    return pairs.select(term="a", concept="b").sort("term")


def _references(ontology: Ontology, other: Ontology) -> pl.DataFrame:
    xrefs = ontology.annotations.filter(pl.col("value").str.contains(":"), key="xref")
    if xrefs.is_empty():
        return pl.DataFrame(schema={"own": pl.Int64, "other": pl.Int64})
    # An id may hide in an IRI of the file's own making, as MA:0000001 does in http://mouse.owl#MA_0000001.
    hidden = curies(other.terms.select(fragment_of(pl.col("id"))).to_series().fill_null(""))
    by_fragment = xrefs["value"].replace_strict(
        hidden.filter(hidden.is_unique()), hidden.is_unique().arg_true(), default=-1, return_dtype=pl.Int64
    )
    found = other.positions(xrefs["value"])
    found = other.current(np.where(found >= 0, found, by_fragment.to_numpy()))
    own = xrefs["term"].to_numpy().astype(np.int64)
    pairs = pl.DataFrame({"own": own, "other": found}).filter(
        (found >= 0) & other.alignable[found] & ontology.alignable[own]
    )
    return pairs.unique(maintain_order=True).filter(pl.col("own").is_unique())
