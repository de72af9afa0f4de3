"""What the decisions so far say about the rows that are left.

A logistic model moves each option's first probability. It starts at zero and is fitted to this review alone,
so it learns these reviewers' habits: a prefix or a branch that they favour, how general a term they take,
which words call for which term, and which words mislead the first suggestion.
"""

from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from termkin.arrays import Bools, Floats, Ints, Ragged, among
from termkin.curation.review.history import History
from termkin.curation.review.neighbours import Neighbours
from termkin.curation.review.options import usable_terms
from termkin.curation.review.pace import Pace
from termkin.ontology import Ontology
from termkin.results import Relation
from termkin.text.normalise import normalise, split_words

MAX_LESSONS = 2000
_CELLS_AT_ONCE = 4096
_WORDS = 24
_STEPS = 30
_MOST = 0.99
_HALF_TRUST = 15  # The first decisions are on the oddest rows, which say little about the rest.


class Learner:
    def __init__(self, texts: pl.Series, ontology: Ontology, pace: Pace) -> None:
        self._texts, self._ontology, self._pace = texts, ontology, pace
        self._neighbours = Neighbours(texts, pace)

    def improved(self, options: pl.DataFrame, history: History) -> pl.DataFrame:
        """The `first_options`, with terms borrowed from similar rows and a new `confidence` and `merit`."""
        lessons = self._lessons(history)
        if lessons.is_empty():
            return options
        self._pace.give_way()
        usable = options.filter(pl.col("term") >= 0)
        leads = usable.filter(pl.col("item").is_first_distinct())["term"].to_numpy()
        cells = self._neighbours.with_votes(usable, lessons, leads)
        self._pace.give_way()
        is_taught = pl.col("item").is_in(lessons["item"].implode())
        keys, weights = self._fit(cells.filter(is_taught), lessons, leads)
        shifts = [
            _matrix(*self._features(cells[part], leads), keys, part.stop - part.start) @ weights
            for part in self._pace.slices(len(cells), _CELLS_AT_ONCE)
        ]
        owners = cells["item"].to_numpy()
        is_rejected = _is_among(cells, lessons.filter(role="rejected"))
        trust = len(lessons) / (len(lessons) + _HALF_TRUST)
        odds = np.exp(cells["start"].to_numpy() + trust * np.concatenate(shifts)) * ~is_rejected
        cells = cells.with_columns(share=odds / (1 + np.bincount(owners, odds))[owners])
        confidence = pl.col("confidence") * pl.col("share") / pl.col("prior")
        cells = cells.with_columns(
            confidence=confidence.clip(upper_bound=pl.col("confidence").clip(_MOST)),
            merit=pl.col("share") * pl.col("lead"),
        )
        self._pace.give_way()
        unusable = options.filter(pl.col("term") < 0)  # They keep their lead, so that somebody sees them.
        unusable = unusable.with_columns(merit=(pl.col("origin") == "answer") * 1e9)
        return pl.concat([unusable, cells.select(options.columns)]).sort("item", maintain_order=True)

    def _lessons(self, history: History) -> pl.DataFrame:
        """The lines of the latest decisions. Those made one at a time come before those made in bulk."""
        lines = history.current.filter(pl.col("role").is_in(["term", "none", "rejected"]))
        items = lines.unique("item", maintain_order=True).with_columns(bulk=pl.len().over("action"))
        items = items.sort("bulk", -pl.col("action"), pl.col("item").hash()).head(MAX_LESSONS)
        lines = lines.filter(pl.col("item").is_in(items["item"].implode()))
        terms = np.where(
            lines["role"] == "none", len(self._ontology), usable_terms(lines["id"], self._ontology)
        )
        return lines.with_columns(term=terms).filter(pl.col("term") >= 0)

    def _fit(self, cells: pl.DataFrame, lessons: pl.DataFrame, leads: Ints) -> tuple[Ints, Floats]:
        """The features' sorted keys, and their likeliest weights under a standard normal prior."""
        from scipy.optimize import minimize

        features = self._features(cells, leads)
        keys = np.unique(features[1])
        inputs, start = _matrix(*features, keys, len(cells)), cells["start"].to_numpy()
        items, owners = np.unique(cells["item"].to_numpy(), return_inverse=True)
        # Where terms have only been rejected, any other may be the right one, listed or not.
        approved = lessons.filter(pl.col("role") != "rejected")
        is_open = ~np.isin(items, approved["item"].to_numpy())
        is_right = np.where(is_open[owners], ~_is_among(cells, lessons), _is_among(cells, approved))
        is_unlisted = is_open | (np.bincount(owners, is_right) == 0)

        def loss(weights: Floats) -> tuple[float, Floats]:
            self._pace.give_way()
            odds = np.exp(start + inputs @ weights)
            total, right = np.bincount(owners, odds) + 1, np.bincount(owners, odds * is_right) + is_unlisted
            errors = odds / total[owners] - odds * is_right / right[owners]
            return float(np.log(total / right).sum() + weights @ weights / 2), errors @ inputs + weights

        best = minimize(loss, np.zeros(len(keys)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
        return keys, best.x

    def _features(self, cells: pl.DataFrame, leads: Ints) -> tuple[Ints, Ints, Floats]:
        """Each entry's cell, key and value. A value's size is how far its weight is expected to go."""
        owners, terms, count = cells["item"].to_numpy(), cells["term"].to_numpy(), len(self._prefixes)
        lead, each, words = leads[owners], np.arange(len(cells)), self._words.take(owners)
        above, above_lead = self._ancestors.take(terms), self._ancestors.take(lead)
        word_share, is_lead = words.lengths[words.rows] ** -0.5, terms == lead
        is_borrowed = (cells["origin"] == "borrowed").to_numpy()
        is_above_lead = among(each << 32 | terms, above_lead.rows << 32 | above_lead.values) & ~is_lead
        led_elsewhere = np.bincount(leads, minlength=count)[terms] - is_lead
        relations = cells["relation"].cast(pl.Enum(Relation)).to_physical().fill_null(len(Relation))
        measures = [
            0.6 * is_borrowed,
            0.6 * is_above_lead,
            0.6 * (self._sizes[terms] == 0),
            0.15 * self._sizes[terms],
            0.5 * np.log1p(led_elsewhere),
            0.25 * is_lead,
            0.25 * np.ones(len(cells)),
            0.08 * np.log(cells["prior"].to_numpy()) * ~is_borrowed,
        ]
        blocks: list[tuple[Ints, Ints | int, Floats | float]] = [
            (each, self._prefixes[terms], 1.6),
            (each, self._prefixes[terms] * count + self._prefixes[lead], 1.5),  # One prefix for another.
            (each, terms * count + lead, 0.6),  # One term for another.
            (each, 2 * relations.to_numpy() + is_lead, 0.5),
            (above.rows, above.values, 1.6 * above.lengths[above.rows] ** -0.5),  # The branch.
            (words.rows, words.values * count + terms[words.rows], 1.8 * word_share),  # A word's term.
            (words.rows, words.values, 0.7 * word_share * is_lead[words.rows]),  # A word that misleads.
            *((each, 0, values) for values in measures),
        ]
        entries = (
            np.broadcast_arrays(places, np.asarray(keys, np.int64) * len(blocks) + number, values)
            for number, (places, keys, values) in enumerate(blocks)
        )
        places, keys, values = map(np.concatenate, zip(*entries, strict=True))
        return places[values != 0], keys[values != 0], values[values != 0]

    @cached_property
    def _words(self) -> Ragged:
        parts = (normalise(self._texts[part]) for part in self._pace.slices(len(self._texts), _CELLS_AT_ONCE))
        lists = (part.str.split(" ").list.unique(maintain_order=True).list.head(_WORDS) for part in parts)
        words = split_words(pl.concat(part.list.join(" ") for part in lists))[1]
        return Ragged(words.offsets, words.values.astype(np.int64))

    @cached_property
    def _ancestors(self) -> Ragged:
        """Here and below, the last is for none fitting."""
        ancestors = self._ontology.hierarchy.ancestors
        return Ragged.from_lengths(np.append(ancestors.lengths, 0), ancestors.values)

    @cached_property
    def _sizes(self) -> Floats:
        sizes: Floats = np.log(np.append(self._ontology.hierarchy.descendant_counts, 1))
        return sizes

    @cached_property
    def _prefixes(self) -> Ints:
        prefixes = self._ontology.terms["id"].str.extract("^([^:]*):").fill_null("")
        return np.append(prefixes.rank("dense").to_numpy().astype(np.int64), 0)


def _matrix(places: Ints, keys: Ints, values: Floats, known: Ints, count: int) -> sparse.csr_array:
    """A row for each cell, and a column for each `known` key."""
    columns = np.searchsorted(known, keys)
    is_known = known.take(columns, mode="clip") == keys
    return sparse.csr_array((values[is_known], (places[is_known], columns[is_known])), (count, len(known)))


def _is_among(cells: pl.DataFrame, lines: pl.DataFrame) -> Bools:
    ours, theirs = (each["item"].to_numpy() << 32 | each["term"].to_numpy() for each in (cells, lines))
    return among(ours, np.sort(theirs))
