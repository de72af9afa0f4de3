"""What each of a reviewer's actions does to the selected items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from termkin.arrays import among, marked
from termkin.curation.review.history import History, as_lines, of_items
from termkin.curation.review.options import NONE_FITS, usable_terms
from termkin.errors import InputError, TermkinError
from termkin.ontology import Ontology
from termkin.ranking.relations import RELATIONS, implied_relations
from termkin.results import Relation
from termkin.text.normalise import normalise

_TERM_SCHEMA = {"item": pl.Int64, "id": pl.String, "relation": pl.String}
_REPLACES = {
    "approve": ["term", "none"],
    "add": ["term", "none"],
    "relate": ["term", "none"],
    "none": ["term", "none"],
    "reject": [],
    "comment": ["comment"],
    "reopen": ["term", "none", "rejected"],
}


@dataclass(frozen=True)
class Edit:
    """Without a `term`, it is about the terms that each row shows: its decision, or else its suggestion.

    `add` approves `term` beside them, and `relate` approves them as having `relation`.
    """

    kind: Literal["approve", "add", "relate", "reject", "none", "comment", "reopen"]
    term: str | None = None
    relation: Relation | None = None
    comment: str = ""


@dataclass(frozen=True)
class Seen:
    """A row as the reviewer saw it: its version, and each term's id and relation."""

    item: int
    version: int
    terms: Sequence[tuple[str, Relation | None]]


class ConflictError(TermkinError):
    """The edit would replace work that the reviewer has not seen, by `reviewers` up to action `through`."""

    def __init__(self, items: list[int], reviewers: list[str], through: int) -> None:
        rows = "This row was" if len(items) == 1 else f"{len(items):,} of these rows were"
        super().__init__(f"{rows} changed by {' and '.join(reviewers) or 'an undo'}")
        self.items, self.through = items, through


def as_seen(shown: pl.DataFrame, seen: Sequence[Seen]) -> pl.DataFrame:
    """The `shown` terms, with those that the reviewer saw in place of any that have changed since."""
    lines = [(row.item, *term) for row in seen for term in row.terms or [(NONE_FITS, None)]]
    saw = pl.DataFrame(lines, _TERM_SCHEMA, orient="row")
    unseen = shown.select(*_TERM_SCHEMA).filter(~pl.col("item").is_in(saw["item"].implode()))
    return pl.concat([unseen, saw.filter(pl.col("item").is_in(shown["item"].implode()))])


def edited(
    edit: Edit,
    shown: pl.DataFrame,
    before: pl.DataFrame,
    options: pl.DataFrame,
    texts: pl.Series,
    ontology: Ontology,
) -> pl.DataFrame:
    """All the lines of each item that the edit changes, of which the new ones have no reviewer yet."""
    items = shown.select("item").unique(maintain_order=True)
    kept = before.filter(~pl.col("role").is_in(["open", *_REPLACES[edit.kind]]))
    if edit.kind == "comment":
        new = items.with_columns(role=pl.lit("comment"), comment=pl.lit(edit.comment.strip()))
        new = new.filter(pl.col("comment") != "")
    elif edit.kind == "reopen":
        new = items.clear()
    elif edit.kind == "none":
        new = items.with_columns(role=pl.lit("none"))
    else:
        new = _judged(edit, shown, options, texts, ontology)
        items = new.select("item").unique(maintain_order=True)
        kept = kept.join(new, on=["item", "id"], how="anti", maintain_order="left")
    after = as_lines(of_items(kept, items["item"], len(texts)), new)
    bare = items.filter(~marked(len(texts), after["item"].to_numpy())[items["item"].to_numpy()])
    after = as_lines(after, bare.with_columns(role=pl.lit("open")))
    is_changed = _contents(after, len(texts)) != _contents(before, len(texts))
    return after.filter(is_changed[after["item"].to_numpy()])


def signed(lines: pl.DataFrame, action: pl.DataFrame) -> pl.DataFrame:
    """As the action's lines. Those that it only carries forward keep their own reviewer and date."""
    is_new = pl.col("reviewer").is_null()
    credits = {
        name: pl.when(is_new).then(pl.lit(action[name][0])).otherwise(name) for name in ("reviewer", "date")
    }
    return lines.with_columns(action=pl.lit(action["action"][0], pl.Int64), **credits)


def _judged(
    edit: Edit, shown: pl.DataFrame, options: pl.DataFrame, texts: pl.Series, ontology: Ontology
) -> pl.DataFrame:
    """The lines that approve or reject terms. An obsolete or unknown term can only be rejected."""
    if (edit.kind == "add" and not edit.term) or (edit.kind == "relate" and not edit.relation):
        raise InputError(f"{edit.kind} needs a {'term' if edit.kind == 'add' else 'relation'}")
    terms, is_meant = shown, pl.lit(True)
    if edit.term:
        position = ontology.positions([edit.term])[0]
        if position < 0 and edit.term not in pl.concat([shown["id"], options["id"]]):
            raise InputError(f"{edit.term}: no such term")
        id = ontology.terms["id"][int(position)] if position >= 0 else edit.term
        is_meant, given = pl.col("id") == id, _with_relation(id, shown, options, texts, ontology)
        if edit.kind in ("approve", "reject"):
            shown = shown.filter(is_meant)
        elif edit.kind == "relate":
            shown = shown.join(shown.filter(is_meant), on="item", how="semi", maintain_order="left")
        terms = pl.concat([shown.filter(pl.col("id") != NONE_FITS), given])
        terms = terms.unique(["item", "id"], keep="first", maintain_order=True)
    if edit.relation:
        terms = terms.with_columns(
            relation=pl.when(is_meant).then(pl.lit(str(edit.relation))).otherwise("relation")
        )
    is_none, positions = (terms["id"] == NONE_FITS).to_numpy(), usable_terms(terms["id"], ontology)
    terms = terms.with_columns(label=ontology.terms["label"].gather(pl.Series(positions).replace(-1, None)))
    if edit.kind == "reject":
        return terms.filter(~is_none).with_columns(role=pl.lit("rejected"))
    unusable = terms.filter((positions < 0) & ~is_none)
    if len(unusable) and unusable["item"].n_unique() == terms["item"].n_unique():
        raise InputError(f"{unusable['id'][0]} is obsolete or not in the ontology; choose another term")
    none = terms.filter(is_none & (edit.kind == "approve")).select("item", role=pl.lit("none"))
    terms = terms.filter(~is_none).join(unusable, on="item", how="anti", maintain_order="left")
    return as_lines(terms.with_columns(role=pl.lit("term")), none)


def _with_relation(
    id: str, shown: pl.DataFrame, options: pl.DataFrame, texts: pl.Series, ontology: Ontology
) -> pl.DataFrame:
    """The term for each item, with the relation that it had as a candidate or the hierarchy implies."""
    rows = shown.unique("item", keep="first", maintain_order=True)
    stated = rows.select("item").join(options.filter(id=id), on="item", how="left", maintain_order="left")
    relation = stated["relation"]
    if (term := int(ontology.positions([id])[0])) >= 0:
        ancestors, others = ontology.hierarchy.ancestors, ontology.positions(rows["id"])
        above = ancestors.take(others.clip(0)).holds(np.full((len(rows), 1), term))[:, 0] & (others >= 0)
        known = rows["relation"].replace_strict(list(map(str, RELATIONS)), range(len(RELATIONS)), default=-1)
        implied = implied_relations(known.to_numpy(), above, among(others, ancestors[term]))
        names = pl.Series(list(map(str, RELATIONS))).replace(Relation.RELATED.value, None)
        is_label = normalise(texts.gather(rows["item"])) == normalise([ontology.terms["label"][term]])[0]
        exact = pl.when(is_label).then(pl.lit(Relation.EXACT.value))
        relation = pl.select(pl.coalesce(relation, exact, names.gather(implied))).to_series()
    return rows.select("item", id=pl.lit(id), relation=relation)


def _contents(lines: pl.DataFrame, count: int) -> np.typing.NDArray[np.uint64]:
    """For each item, a digest of what its lines say, whoever said it."""
    lines, sums = lines.filter(pl.col("role") != "open"), np.zeros(count, np.uint64)
    digests = lines.select(pl.col("role").to_physical(), "id", "relation", "comment").hash_rows()
    np.add.at(sums, lines["item"].to_numpy(), digests.to_numpy())
    return sums


def check_conflicts(
    changed: pl.Series, history: History, reviewer: str, seen: Sequence[Seen], through: int
) -> None:
    """A row must be as the reviewer saw it. One that they did not see must be untouched, or their own."""
    items, saw = changed.to_numpy(), np.full(history.size, -1)
    saw[[row.item for row in seen]] = [row.version for row in seen]
    versions, authors = history.versions[items], history.authors(items)
    is_stale = np.where(saw[items] >= 0, versions != saw[items], (authors != reviewer).fill_null(False))
    if (is_stale := is_stale & (versions > through)).any():
        reviewers = authors.filter(is_stale).drop_nulls().unique().sort().to_list()
        raise ConflictError(items[is_stale].tolist(), reviewers, history.last)
