"""The answers that compete for each item, and the one that is suggested."""

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.engine.decide import ACCEPT_FROM
from termkin.ontology import Ontology
from termkin.results import Status
from termkin.text.normalise import distinct

NONE_FITS = ""
"""The id of the option that says so. As a `term`, it comes after the ontology's last."""

LEARNED = "suggested by the decisions so far"
NEXT_BEST = "the next best after a rejection"
_UNUSABLE = "the term is obsolete, or not in the ontology"
_LEAST, _MOST = 5e-4, 0.995
_UNKNOWN, _NOT_FOUND_AGAIN, _NO_EQUIVALENT = 0.5, 0.01, 0.1
# Of the probability that no candidate has, the part that goes to none fitting and not to an unlisted term.
_NONE_IF_SAID, _NONE_OTHERWISE = 0.5, 0.05
_HEAD_START = 1.5
_FILLED = ("confidence", "relation", "matched_name", "matched_scope", "score")


def usable_terms(ids: pl.Series, ontology: Ontology) -> Ints:
    """The position of each term that may be approved, or -1."""
    different, places = distinct(ids.fill_null(NONE_FITS))
    positions, is_term = np.full(len(different), -1), different != NONE_FITS  # A miss is slow to look up.
    positions[is_term] = ontology.positions(different.filter(is_term))
    is_usable = (positions >= 0) & ~ontology.terms["obsolete"].to_numpy()[positions]
    return np.where(is_usable, positions, -1).take(places.to_numpy())


def first_options(items: pl.DataFrame, candidates: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """These items' options before any decision. An item's are together, with the file's answer first.

    `candidates` has each one's `term`. `prior` sums to less than 1 for an item, and `merit` orders them.
    """
    own, count = items["item"].to_numpy(), int(items["item"].to_numpy().max()) + 1
    is_found = pl.col("origin") == "search"
    candidates = candidates.filter(pl.struct("item", "id", is_found).is_first_distinct())
    found = candidates.filter(is_found, pl.col("term") >= 0)
    listed = candidates.filter(~is_found).join(
        found.select("item", "id", *_FILLED), on=["item", "id"], how="left", maintain_order="left"
    )
    was_searched = pl.col("item").is_in(found["item"].implode())
    listed = listed.with_columns(pl.col(name).fill_null(pl.col(f"{name}_right")) for name in _FILLED)
    listed = listed.select(candidates.columns).with_columns(
        confidence=pl.when(pl.col("term") < 0)
        .then(0.0)
        .otherwise(pl.col("confidence").clip(0, 1).fill_null(pl.when(was_searched).then(_NOT_FOUND_AGAIN)))
    )
    # The file may come from another job or system, so what is found since shares what it leaves over.
    found = found.join(listed, on=["item", "id"], how="anti", maintain_order="left")
    is_answered = _sums(listed.with_columns(n=pl.col("origin") == "answer"), "n", count) > 0
    # That `align` or `insert` saw no equivalent is not put in doubt by a broader term.
    is_beside = (
        ~is_answered[found["item"].to_numpy()] & (found["relation"] != "exact").fill_null(False).to_numpy()
    )
    found = found.with_columns(pl.col("confidence") * np.where(is_beside, _NO_EQUIVALENT, 1))
    room = (1 - _sums(listed, "confidence", count)).clip(1 - _MOST)
    scale = np.minimum(1, room / _sums(found, "confidence", count).clip(_LEAST))
    found = found.with_columns(pl.col("confidence") * scale[found["item"].to_numpy()])

    terms = pl.concat([listed, found]).with_columns(
        prior=pl.col("confidence").fill_null(_UNKNOWN).clip(_LEAST)
    )
    total = _sums(terms, "prior", count)
    is_blank = ~items["text"].str.contains(r"\S").to_numpy()
    share = np.select([is_answered[own], is_blank], [_NONE_OTHERWISE, _MOST], _NONE_IF_SAID)
    none = items.select(
        "item",
        origin=pl.Series(np.where(is_answered[own], "search", "answer")),
        id=pl.lit(NONE_FITS),
        term=pl.lit(len(ontology), pl.Int64),
        prior=(1 - total[own].clip(max=_MOST)) * share,
    )
    terms = terms.with_columns(pl.col("prior") / np.maximum(total / _MOST, 1)[terms["item"].to_numpy()])
    options = pl.concat([terms, none.with_columns(confidence="prior")], how="diagonal")
    is_answer = pl.col("origin") == "answer"
    options = options.sort("item", ~is_answer, maintain_order=True)
    # The file's answer leads until decisions say otherwise, even where termkin would give another.
    highest = np.zeros(count)
    np.maximum.at(highest, options["item"].to_numpy(), options["prior"].to_numpy())
    lead = _HEAD_START * pl.lit(highest[options["item"].to_numpy()]) / pl.col("prior")
    return options.with_columns(lead=pl.when(is_answer).then(lead).otherwise(1.0)).with_columns(
        merit=pl.col("prior") * pl.col("lead")
    )


def _sums(options: pl.DataFrame, column: str, count: int) -> np.typing.NDArray[np.float64]:
    weights = options[column].cast(pl.Float64).fill_null(0).to_numpy()
    return np.bincount(options["item"].to_numpy(), weights, count).astype(np.float64)


def suggested(options: pl.DataFrame, items: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """For each item of `options`, its best that no line rejects, with a `status` and a `reason`.

    If that is one of several terms in the file's answer, the others come with it.
    """
    rejected = lines.filter(role="rejected").select("item", "id")
    if len(rejected):
        options = options.join(rejected, on=["item", "id"], how="anti", maintain_order="left")
    owners, merits = options["item"].to_numpy(), options["merit"].to_numpy()
    is_answer = (options["origin"] == "answer").to_numpy()
    highest, answer_leads = np.zeros(len(items)), np.zeros(len(items), bool)
    np.maximum.at(highest, owners, merits)
    is_best = merits == highest[owners]
    answer_leads[owners[is_best & is_answer]] = True
    best = options.filter(np.where(answer_leads[owners], is_answer, is_best))
    is_kept = pl.col("origin") == "answer"
    best = best.filter(is_kept | pl.col("item").is_first_distinct())
    best = best.hstack(items.select("status", "reason")[best["item"]])
    has_rejection = pl.col("item").is_in(rejected["item"].implode())
    is_doubted = (pl.col("status") == Status.ACCEPT.value) & (
        (pl.col("merit") / pl.col("lead") < (pl.col("prior") * 0.999).clip(upper_bound=ACCEPT_FROM))
        | has_rejection
    )
    return best.with_columns(
        status=pl.when(is_kept & ~is_doubted & (pl.col("term") >= 0))
        .then("status")
        .otherwise(pl.lit(Status.REVIEW.value)),
        reason=pl.when(pl.col("term") < 0)
        .then(pl.lit(_UNUSABLE))
        .when(is_kept)
        .then("reason")
        .when(has_rejection)
        .then(pl.lit(NEXT_BEST))
        .otherwise(pl.lit(LEARNED)),
    )
