"""Questions with known answers, made from an ontology by hiding part of it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints, Ragged
from termkin.learning.held_out import reserved
from termkin.learning.rewrites import narrows, no_trait, rewrite
from termkin.ontology import Ontology, Scope
from termkin.ontology.schema import IS_FIRM
from termkin.results import Relation
from termkin.storage import digest
from termkin.text.normalise import normalise

_SMALL_BRANCH = 30
_EXCLUDING = ("{} without {}", "{}, excluding {}", "{} not due to {}", "{} (no {})", "{} other than {}")


@dataclass(frozen=True)
class Questions:
    """Texts to ask of `ontology`. An empty list in `gold` means that none fits.

    `anchors` gives each text a term of `whole`, and `relations` says what that term is to the text.
    Where the relation is null, nothing is known of any term's relation.
    """

    kind: str
    ontology: Ontology
    whole: Ontology
    texts: pl.Series
    gold: Ragged
    anchors: Ints
    relations: pl.Series
    is_curated: bool = False


def reduced(ontology: Ontology, names: pl.Series | pl.Expr, hidden: Bools | None = None) -> Ontology:
    """The ontology with only the given names, less the hidden terms. Positions stay the same."""
    kept = ontology.names.with_row_index().filter(names)
    alive = np.bincount(kept["term"].to_numpy(), minlength=len(ontology)) > 0
    links = ontology.links
    if hidden is not None:
        alive &= ~hidden
        links = links.filter(~hidden[links["subject"].to_numpy()])
    return replace(
        ontology,
        terms=ontology.terms.with_columns(obsolete=pl.col("obsolete") | pl.Series(~alive)),
        names=kept.drop("index"),
        links=links,
        fingerprint=digest(ontology.fingerprint, kept["index"].to_numpy().tobytes(), alive.tobytes()),
    )


def labels_only(ontology: Ontology) -> Ontology:
    bare = replace(ontology, terms=ontology.terms.with_columns(definition=pl.lit(None, pl.String)))
    return reduced(replace(bare, annotations=ontology.annotations.clear()), pl.col("scope") == Scope.LABEL)


def flattened(ontology: Ontology) -> Ontology:
    return replace(ontology, links=ontology.links.clear(), fingerprint=digest(ontology.fingerprint, "flat"))


def curated_questions(kind: str, ontology: Ontology, pairs: pl.DataFrame) -> Questions:
    """`pairs` has a `text`, a `relation` and a `term`, which is null where none fits."""
    live = pairs.filter(np.append(ontology.live, True)[pairs["term"].fill_null(len(ontology)).to_numpy()])
    rows = live.group_by("text", maintain_order=True).agg(pl.col("term").drop_nulls(), pl.first("relation"))
    terms = rows["term"].explode().drop_nulls().to_numpy()
    gold = Ragged.from_lengths(rows["term"].list.len().to_numpy(), terms)
    anchors = gold.padded(1, 0)[:, 0]
    return Questions(kind, ontology, ontology, rows["text"], gold, anchors, rows["relation"], is_curated=True)


def without_their_terms(ontology: Ontology, whole: Ontology, pairs: pl.DataFrame) -> Questions:
    """Texts whose exact `term` is hidden, with its namesakes and their descendants. Its parents are right."""
    terms, names = pairs["term"].to_numpy().astype(np.int64), whole.names.filter(IS_FIRM)
    spellings = normalise(names["text"])
    namesakes = names["term"].filter(
        spellings.is_in(spellings.filter(np.isin(names["term"], terms)).implode())
    )
    small = namesakes.filter(whole.hierarchy.descendant_counts[namesakes] < _SMALL_BRANCH)
    hidden = whole.under(whole.terms["id"].gather(small))
    parents = whole.hierarchy.parents.take(terms)
    asked = np.flatnonzero(hidden[terms] & (parents.where(hidden[parents.values]).lengths == 0))
    exact = pl.repeat(Relation.EXACT.value, len(asked), eager=True)
    target = reduced(ontology, pl.lit(True), hidden)
    return Questions(
        "missing term", target, whole, pairs["text"][asked], parents.take(asked), terms[asked], exact
    )


def made_questions(ontology: Ontology, count: int, seed: int) -> Iterator[Questions]:
    """About `3 * count` questions: unseen synonyms, noisy names, missing terms and branches, nonsense."""
    rng = random.Random(seed)
    is_reserved = reserved(ontology)
    seen = reduced(ontology, ~is_reserved)
    live = pl.Series(seen.live[ontology.names["term"].to_numpy()])
    unseen = ontology.names.filter(is_reserved, live, IS_FIRM | (pl.col("scope") == Scope.NARROW))
    known = ontology.names.filter(~is_reserved, live, IS_FIRM)

    def some(names: pl.DataFrame, share: float) -> pl.DataFrame:
        return names.sample(min(len(names), round(count * share)), shuffle=True, seed=rng.randrange(1 << 30))

    def ask(
        kind: str, target: Ontology, names: pl.DataFrame, noise: float, gold: Ragged | None = None
    ) -> Questions:
        texts = [rewrite(text, rng) if rng.random() < noise else text for text in names["text"]]
        terms = names["term"].to_numpy().astype(np.int64)
        is_narrow = (names["scope"] == Scope.NARROW).to_numpy()
        is_remainder = np.array(list(map(narrows, texts, names["text"])), bool)
        relations = pl.Series(
            np.where(is_narrow | is_remainder, Relation.BROADER.value, Relation.EXACT.value)
        )
        gold = Ragged(np.arange(len(terms) + 1), terms) if gold is None else gold
        return Questions(kind, target, ontology, pl.Series(texts, dtype=pl.String), gold, terms, relations)

    yield ask("unseen synonym", seen, some(unseen, 0.7), 0.15)
    yield ask("unseen synonym", labels_only(seen), some(unseen, 0.5), 0.15)
    yield ask("unseen synonym", flattened(seen), some(unseen, 0.4), 0.15)
    yield ask("noisy name", seen, some(known, 0.3), 0.7)

    firsts, seconds = some(known, 0.1), some(known, 0.1)
    excluding = [
        rng.choice(_EXCLUDING).format(*pair) for pair in zip(firsts["text"], seconds["text"], strict=True)
    ]
    yield ask(
        "exclusion",
        seen,
        firsts.with_columns(text=pl.Series(excluding, dtype=pl.String), scope=pl.lit(Scope.NARROW.value)),
        0,
    )

    labels, sizes = known.filter(pl.col("scope") == Scope.LABEL), ontology.hierarchy.descendant_counts
    for target in (seen, labels_only(seen)):
        yield without_their_terms(target, ontology, some(labels, min(0.25, len(labels) / count / 20)))

    branches = np.flatnonzero((sizes > ontology.live.sum() * 0.05) & (sizes < ontology.live.sum() * 0.5))
    for branch in rng.sample(branches.tolist(), min(2, len(branches))):
        hidden = ontology.under(ontology.terms["id"][branch])
        outside = some(known.filter(hidden[known["term"].to_numpy()]), 0.1)
        yield ask(
            "missing branch", reduced(seen, pl.lit(True), hidden), outside, 0.15, _nothing(len(outside))
        )

    noise = pl.Series([no_trait(rng) for _ in range(count // 7)], dtype=pl.String)
    unknown = np.zeros(len(noise), np.int64), noise.clear(len(noise))
    yield Questions("nonsense", seen, ontology, noise, _nothing(len(noise)), *unknown)


def _nothing(count: int) -> Ragged:
    return Ragged(np.zeros(count + 1, np.int64), np.zeros(0, np.int64))
