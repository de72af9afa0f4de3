"""A review's rows as the page shows them."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import polars as pl

from termkin.curation.review import Review
from termkin.curation.review.board import Board
from termkin.curation.review.history import STATES, of_items
from termkin.curation.review.importing import search
from termkin.curation.review.options import LEARNED, NONE_FITS, usable_terms
from termkin.curation.terms import term_details

Json = dict[str, Any]

_CANDIDATES = 12
_FIELDS, _FIELD_LENGTH, _ACTIONS = 40, 600, 20
_OF_A_CANDIDATE = ("id", "label", "relation", "confidence", "matched_name", "matched_scope")


def rows(review: Review, board: Board, items: list[int]) -> list[Json]:
    wanted, history = pl.Series(items, dtype=pl.Int64), board.history
    shown = board.shown(wanted)
    shown = shown.with_columns(gone=usable_terms(shown["id"], review.ontology) < 0)
    terms, lines = _by_item(shown), _by_item(history.of(wanted))
    found = []
    for row in board.items[wanted].select("item", "text", "code", "rows").iter_rows(named=True):
        item, own = row["item"], terms[row["item"]]
        weakest = min(own, key=lambda term: term["confidence"] or 0)
        listed = [term for term in own if term["id"] != NONE_FITS]
        found.append(
            row
            | {key: weakest[key] for key in ("status", "reason", "reviewer", "date")}
            | {
                "version": int(history.versions[item]),
                "state": STATES[history.states[item]],
                "terms": [{key: term[key] for key in ("id", "label", "relation", "gone")} for term in listed],
                "confidence": weakest["confidence"] if listed else None,
                "learned": weakest["reason"] == LEARNED,
                "comment": next((line["comment"] for line in lines[item] if line["role"] == "comment"), ""),
            }
        )
    return found


def _by_item(lines: pl.DataFrame) -> defaultdict[int, list[Json]]:
    grouped = defaultdict(list)
    for line in lines.iter_rows(named=True):
        grouped[line["item"]].append(line)
    return grouped


def detail(review: Review, board: Board, item: int) -> Json:
    (row,), about = rows(review, board, [item]), board.items.row(item, named=True)
    own = review.table.row(about["first_row"], named=True) | {review.column: None}
    subjects, subject = review.subjects, about["subject_id"]
    history = board.history
    actions = history.lines.filter(item=item)["action"].unique().sort(descending=True)
    actions = actions.filter(~actions.is_in(history.undone["target"].implode())).head(_ACTIONS)
    return {
        "row": row,
        "fields": [(name, cell[:_FIELD_LENGTH]) for name, cell in own.items() if cell][:_FIELDS],
        "subject": asdict(term_details(subjects, subject)) if subjects and subject in subjects else None,
        "candidates": _candidates(review, board, row),
        "history": history.actions[actions - 1].select("kind", "reviewer", "date").to_dicts(),
    }


def _candidates(review: Review, board: Board, row: Json) -> list[Json]:
    """The row's own terms, the likeliest others, and those that were rejected."""
    item, ontology = row["item"], review.ontology
    options = of_items(board.options, pl.Series([item]), len(board.items))
    options = options.filter(pl.col("id") != NONE_FITS).sort("merit", descending=True, maintain_order=True)
    if not (options["origin"] == "search").any():  # The search has not got this far yet.
        options = pl.concat([options, search(review.mapper, board.items[item])[1]], how="diagonal_relaxed")
    offered: dict[str, Json] = {}
    for option in options.select(*_OF_A_CANDIDATE, "differences", "ancestor").iter_rows(named=True):
        offered.setdefault(option["id"], option)
    rejected = board.history.current.filter(item=item, role="rejected").select("id", "label", "relation")
    turned_down = {
        line["id"]: offered.pop(line["id"], line) | {"rejected": True} for line in rejected.to_dicts()
    }
    own = [offered.pop(term["id"], {}) | term | {"chosen": True} for term in row["terms"]]
    candidates: list[Json] = [*own, *list(offered.values())[:_CANDIDATES], *turned_down.values()]
    for candidate, term in zip(
        candidates, ontology.positions(each["id"] for each in candidates).tolist(), strict=True
    ):
        if term >= 0:
            candidate["definition"] = ontology.terms["definition"][term]
            candidate["parents"] = (
                ontology.terms["label"].gather(ontology.hierarchy.parents[term]).drop_nulls().to_list()
            )
    return candidates
