"""Training examples for encoders: a text, a name that fits it, and a near miss."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints, Ragged
from termkin.errors import InputError
from termkin.learning.held_out import Exclusions, reserved
from termkin.learning.rewrites import rewrite
from termkin.ontology import Ontology, Scope
from termkin.text.normalise import distinct, normalise

_LONGEST_CURATED = 32
_REWRITTEN_SHARE = 0.15
_LABEL_SHARE = 0.6


@dataclass(frozen=True)
class Batch:
    """`targets` holds each text's right name, in order, and then the near misses.

    `ignored[i, j]` is set where target `j` is no fair negative for text `i`.
    """

    texts: list[str]
    targets: list[str]
    ignored: Bools


@dataclass(frozen=True)
class _Pool:
    """Texts, the term that each stands for and the term it should find, with cumulative weights."""

    texts: Ints
    origins: Ints
    terms: Ints
    weights: np.typing.NDArray[np.float64]


class Triples:
    """Draws batches from an ontology's synonyms, hierarchy, definitions and cross-references.

    `curated` has the columns `text` and `term`. `weights` scales the terms whose ids start with a key.
    Names and definitions of more than `longest` words are left out.
    """

    def __init__(
        self,
        ontology: Ontology,
        curated: pl.DataFrame,
        exclusions: Exclusions,
        weights: Mapping[str, float],
        longest: int,
    ) -> None:
        table = _usable_texts(ontology, curated, exclusions)
        words = pl.col("text").str.count_matches(" ") + 1
        table = table.filter(words <= pl.when(kind="curated").then(_LONGEST_CURATED).otherwise(longest))
        self.strings, positions = distinct(table["text"])
        table = table.with_columns(string=positions)
        names = table.filter(pl.col("kind") == "name")
        self._names = Ragged.from_pairs(names["term"].to_numpy(), names["string"].to_numpy(), len(ontology))
        named = self._names.lengths > 0
        parents = ontology.hierarchy.parents
        linked = named[parents.rows] & named[parents.values]
        child, parent = parents.rows[linked], parents.values[linked]
        self._parents = Ragged.from_pairs(child, parent, len(ontology))
        self._children = Ragged.from_pairs(parent, child, len(ontology))
        self._named = np.flatnonzero(named)

        term_weights = np.ones(len(ontology))
        for start, weight in sorted(weights.items()):
            term_weights[ontology.terms["id"].str.starts_with(start).to_numpy()] = weight
        table = table.filter(named[table["term"].to_numpy()]).with_columns(origin="term")
        edges = pl.DataFrame({"origin": child, "term": parent}).cast(pl.UInt32)
        pairs = {
            "synonym": table.filter(pl.col("kind") == "name").filter(pl.int_range(pl.len()).over("term") > 0),
            "parent": table.filter(pl.col("kind") == "name")
            .drop("term")
            .join(edges, on="origin", maintain_order="left_right"),
            **{kind: table.filter(pl.col("kind") == kind) for kind in ("loose", "definition", "curated")},
        }
        self._pools = {kind: _pool(kind, rows, term_weights) for kind, rows in pairs.items() if len(rows)}
        if not self._pools:
            raise InputError("nothing to train on: the ontologies have no synonyms, parents or definitions")

    def batch(self, size: int, shares: Mapping[str, float], rng: np.random.Generator) -> Batch:
        """`shares` divides the batch among synonym, loose, parent, definition and curated pairs."""
        odds = np.array([shares[kind] for kind in self._pools]) + 1e-9
        drawn = []
        for pool, count in zip(self._pools.values(), rng.multinomial(size, odds / odds.sum()), strict=True):
            rows = np.searchsorted(pool.weights, rng.random(count) * pool.weights[-1])
            drawn.append((pool.texts[rows], pool.origins[rows], pool.terms[rows]))
        texts, origins, terms = map(np.concatenate, zip(*drawn, strict=True))
        target_terms = np.concatenate([terms, self._near_misses(terms, rng)])
        targets = self._name(target_terms, rng)
        targets[:size] = np.where(targets[:size] == texts, self._label(terms), targets[:size])
        # Vocabularies repeat each other's concepts, so terms are told apart by label.
        labels = self._label(target_terms)
        ignored = texts[:, None] == targets
        for same in (self._label(origins), labels[:size], targets[:size], texts):
            ignored |= (same[:, None] == labels) | (same[:, None] == targets)
        np.fill_diagonal(ignored, False)
        noise = random.Random(int(rng.integers(1 << 62)))
        written = [
            rewrite(text, noise) if noise.random() < _REWRITTEN_SHARE else text
            for text in self.strings.gather(texts)
        ]
        return Batch(normalise(written).to_list(), self.strings.gather(targets).to_list(), ignored)

    def _label(self, terms: Ints) -> Ints:
        return self._names.values[self._names.offsets[terms]]

    def _name(self, terms: Ints, rng: np.random.Generator) -> Ints:
        labels = self._label(terms)
        return np.where(rng.random(len(terms)) < _LABEL_SHARE, labels, _any(self._names, terms, labels, rng))

    def _near_misses(self, terms: Ints, rng: np.random.Generator) -> Ints:
        strangers = rng.choice(self._named, len(terms))
        parents = _any(self._parents, terms, strangers, rng)
        siblings = _any(self._children, parents, strangers, rng)
        siblings = np.where(siblings == terms, parents, siblings)
        children = _any(self._children, terms, siblings, rng)
        return np.choose(rng.choice(3, len(terms), p=[0.45, 0.4, 0.15]), [siblings, children, parents])


def _any(lists: Ragged, rows: Ints, otherwise: Ints, rng: np.random.Generator) -> Ints:
    starts = lists.offsets[rows]
    lengths = lists.offsets[rows + 1] - starts
    picks = starts + (rng.random(len(rows)) * lengths).astype(np.int64)
    chosen = otherwise.copy()
    chosen[lengths > 0] = lists.values[picks[lengths > 0]]
    return chosen


def _pool(kind: str, rows: pl.DataFrame, term_weights: np.typing.NDArray[np.float64]) -> _Pool:
    # A term with a hundred synonyms or children should count for more than one, but not a hundredfold.
    weight = 1 / pl.len().over("term").sqrt()
    if kind == "parent":
        weight = 1 / pl.len().over("origin") / pl.len().over("term") ** 0.25
    weights = rows.select(weight).to_series().to_numpy()
    texts, origins, terms = (rows[name].to_numpy().astype(np.int64) for name in ("string", "origin", "term"))
    return _Pool(
        texts, origins, terms, np.cumsum(weights * (1 if kind == "curated" else term_weights[origins]))
    )


def _usable_texts(ontology: Ontology, curated: pl.DataFrame, exclusions: Exclusions) -> pl.DataFrame:
    """Every normalised text that training may see, with its term and kind. A term's label comes first."""
    terms = ontology.terms.with_row_index("term")
    scope = pl.col("scope")
    names = ontology.names.filter(scope != Scope.BROAD, ~reserved(ontology)).select(
        "term",
        "text",
        kind=pl.when(scope.is_in([Scope.RELATED, Scope.NARROW]))
        .then(pl.lit("loose"))
        .otherwise(pl.lit("name")),
        is_label=scope == Scope.LABEL,
    )
    xrefs = ontology.annotations.filter(pl.col("key") == "xref")
    others = ontology.positions(xrefs["value"])
    referred = xrefs.filter(others >= 0).select("term", text=terms["label"].gather(others[others >= 0]))
    first_sentences = terms.select("term", text=pl.col("definition").str.replace(r"(?s)\.\s.*", ""))
    extras = {"loose": referred, "definition": first_sentences, "curated": curated.select("term", "text")}
    table = pl.concat(
        [names, *(rows.with_columns(kind=pl.lit(kind), is_label=False) for kind, rows in extras.items())]
    ).drop_nulls("text")
    table = table.filter(ontology.live[table["term"].to_numpy()])
    table = table.filter(exclusions.allow(table["text"], table["is_label"]))
    table = table.with_columns(text=normalise(table["text"])).filter(pl.col("text") != "")
    return table.unique(["term", "text"], keep="first", maintain_order=True).drop("is_label")
