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
from termkin.curation.review.options import usable_terms
from termkin.encoders.models import SHIPPED, Model
from termkin.encoders.static import StaticEncoder
from termkin.engine.found import KNOWN
from termkin.ontology import Ontology
from termkin.parallel import slices
from termkin.results import Relation
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import normalise, split_words

MAX_LESSONS = 2000
_AT_ONCE = 4096
_WORDS = 24
_STEPS = 30
_MOST = 0.99
_HALF_TRUST = 15  # The first decisions are on the oddest rows, which say little about the rest.

# A decided text lends its terms to those near it, and all but settles one that is nearly the same.
_NEAR, _NEIGHBOURS = 0.5, 300
_BORROWED, _BORROWED_PRIOR = 3, 0.002
_PULL, _REACH, _OTHER_LEAD = 4, 0.01, 0.1
_SAME_RELATION = 0.9


class Learner:
    def __init__(self, texts: pl.Series, ontology: Ontology) -> None:
        self._texts, self._ontology = texts, ontology
        self._near: dict[int, tuple[Ints, Floats]] = {}

    def improved(self, options: pl.DataFrame, history: History) -> pl.DataFrame:
        """The `first_options`, with terms borrowed from similar rows and a new `confidence` and `merit`."""
        lessons = self._lessons(history)
        if lessons.is_empty():
            return options
        usable = options.filter(pl.col("term") >= 0)
        leads = usable.filter(pl.col("item").is_first_distinct())["term"].to_numpy()
        cells = self._with_votes(usable, lessons, leads)
        is_taught = pl.col("item").is_in(lessons["item"].implode())
        keys, weights = self._fit(cells.filter(is_taught), lessons, leads)
        shifts = [
            _matrix(*self._features(cells[part], leads), keys, part.stop - part.start) @ weights
            for part in slices(len(cells), 4 * _AT_ONCE)
        ]
        owners = cells["item"].to_numpy()
        is_rejected = _is_among(cells, lessons.filter(role="rejected"))
        trust = len(lessons) / (len(lessons) + _HALF_TRUST)
        odds = np.exp(_log_odds(cells) + trust * np.concatenate(shifts)) * ~is_rejected
        cells = cells.with_columns(share=odds / (1 + np.bincount(owners, odds))[owners])
        confidence = pl.col("confidence") * pl.col("share") / pl.col("prior")
        cells = cells.with_columns(
            confidence=confidence.clip(upper_bound=pl.col("confidence").clip(_MOST)),
            merit=pl.col("share") * pl.col("lead"),
        )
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

    def _with_votes(self, options: pl.DataFrame, lessons: pl.DataFrame, leads: Ints) -> pl.DataFrame:
        """Add the borrowed options, and `start`: the prior once nearly equal texts have had their say."""
        edges = self._edges(lessons["item"].unique().sort().to_list())
        cosines = edges["cosine"].to_numpy()
        # "Left hand" is nearly "right hand", but then the two were given different terms to begin with.
        agrees = (leads[edges["item"].to_numpy()] == leads[edges["lesson"].to_numpy()]) | (cosines > 0.9999)
        edges = edges.with_columns(
            pull=_PULL * np.exp((cosines - 1) / _REACH) * np.where(agrees, 1, _OTHER_LEAD)
        )
        said = lessons.select(
            "term", "id", "label", "relation", lesson="item", against=pl.col("role") == "rejected"
        )
        votes = edges.join(said, on="lesson", maintain_order="left_right")
        borrowed = (
            votes.filter(~pl.col("against"))
            .join(options, on=["item", "term"], how="anti", maintain_order="left")
            .sort("cosine", descending=True, maintain_order=True)
            .unique(["item", "term"], keep="first", maintain_order=True)
            .filter(pl.int_range(pl.len()).over("item") < _BORROWED)
        )
        borrowed = borrowed.select(
            "item",
            "term",
            "id",
            "label",
            relation=pl.when(pl.col("cosine") > _SAME_RELATION).then("relation"),
            origin=pl.lit("borrowed"),
            matched_name=self._texts.gather(borrowed["lesson"]),
            matched_scope=pl.lit(KNOWN),
            score="cosine",
            confidence=_BORROWED_PRIOR,
            prior=_BORROWED_PRIOR,
            lead=1.0,
        )
        pulls = votes.group_by("item", "term").agg(
            push=(pl.col("pull") * pl.col("against")).sum(), pull=(pl.col("pull") * ~pl.col("against")).sum()
        )
        cells = pl.concat([options, borrowed], how="diagonal_relaxed").sort("item", maintain_order=True)
        cells = cells.join(pulls, on=["item", "term"], how="left", maintain_order="left")
        pull, push = (cells[name].fill_null(0).to_numpy() for name in ("pull", "push"))
        owners, priors = cells["item"].to_numpy(), cells["prior"].to_numpy()
        unlisted = 1 - np.bincount(options["item"].to_numpy(), options["prior"].to_numpy())
        return cells.with_columns(start=(priors + pull) / (1 + push) ** 2, unlisted=unlisted[owners])

    def _edges(self, lessons: list[int]) -> pl.DataFrame:
        """Each lesson with the other items whose texts are near its own."""
        new = np.array([lesson for lesson in lessons if lesson not in self._near], np.int64)
        for part in slices(len(new), 64):
            asked = self._vectors[new[part]]
            blocks = [asked.cosines(self._vectors[block]) for block in slices(len(self._texts), _AT_ONCE)]
            for lesson, cosines in zip(new[part].tolist(), np.hstack(blocks), strict=True):
                cosines[lesson] = 0
                near = np.flatnonzero(cosines > _NEAR)
                near = near[np.argsort(-cosines[near], kind="stable")[:_NEIGHBOURS]]
                self._near[lesson] = near, cosines[near].astype(np.float64).clip(max=1)
        items, cosines = zip(*map(self._near.__getitem__, lessons), strict=True)
        owners = np.repeat(lessons, list(map(len, items)))
        return pl.DataFrame(
            {"lesson": owners, "item": np.concatenate(items), "cosine": np.concatenate(cosines)}
        )

    def _fit(self, cells: pl.DataFrame, lessons: pl.DataFrame, leads: Ints) -> tuple[Ints, Floats]:
        """The features' sorted keys, and their likeliest weights under a standard normal prior."""
        from scipy.optimize import minimize

        features = self._features(cells, leads)
        keys = np.unique(features[1])
        inputs, start = _matrix(*features, keys, len(cells)), _log_odds(cells)
        items, owners = np.unique(cells["item"].to_numpy(), return_inverse=True)
        # Where terms have only been rejected, any other may be the right one, listed or not.
        approved = lessons.filter(pl.col("role") != "rejected")
        is_open = ~np.isin(items, approved["item"].to_numpy())
        is_right = np.where(is_open[owners], ~_is_among(cells, lessons), _is_among(cells, approved))
        is_unlisted = is_open | (np.bincount(owners, is_right) == 0)

        def loss(weights: Floats) -> tuple[float, Floats]:
            odds = np.exp(start + inputs @ weights)
            total, right = np.bincount(owners, odds) + 1, np.bincount(owners, odds * is_right) + is_unlisted
            errors = odds / total[owners] - odds * is_right / right[owners]
            return float(np.log(total / right).sum() + weights @ weights / 2), errors @ inputs + weights

        best = minimize(loss, np.zeros(len(keys)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
        return keys, best.x

    def _features(self, cells: pl.DataFrame, leads: Ints) -> tuple[Ints, Ints, Floats]:
        """Each entry's cell, key and value. A value's size is how far its weight is expected to go."""
        owners, terms, count = cells["item"].to_numpy(), cells["term"].to_numpy(), len(self._prefixes)
        lead, each = leads[owners], np.arange(len(cells))
        words, above, above_lead = (
            self._words.take(owners),
            self._ancestors.take(terms),
            self._ancestors.take(lead),
        )
        word_share, is_lead = words.lengths[words.rows] ** -0.5, terms == lead
        relations = cells["relation"].cast(pl.Enum(Relation)).to_physical().fill_null(len(Relation))
        traits = [
            0.6 * (cells["origin"] == "borrowed").to_numpy(),
            0.6 * (among(each << 32 | terms, above_lead.rows << 32 | above_lead.values) & ~is_lead),
            0.6 * (self._sizes[terms] == 0),
            0.15 * self._sizes[terms],
            0.5 * np.log1p(np.bincount(leads, minlength=count)[terms] - is_lead),
            0.25 * is_lead,
            0.25 * np.ones(len(cells)),
            0.08 * np.log(cells["prior"].to_numpy()) * (cells["origin"] != "borrowed").to_numpy(),
        ]
        blocks: list[tuple[Ints, Ints | int, Floats | float]] = [
            (each, self._prefixes[terms], 1.6),
            (each, self._prefixes[terms] * count + self._prefixes[lead], 1.5),
            (each, terms * count + lead, 0.6),
            (each, 2 * relations.to_numpy() + is_lead, 0.5),
            (above.rows, above.values, 1.6 * above.lengths[above.rows] ** -0.5),
            (words.rows, words.values * count + terms[words.rows], 1.8 * word_share),
            (words.rows, words.values, 0.7 * word_share * is_lead[words.rows]),
            *((each, 0, values) for values in traits),
        ]
        entries = (
            np.broadcast_arrays(places, np.asarray(keys, np.int64) * len(blocks) + number, values)
            for number, (places, keys, values) in enumerate(blocks)
        )
        places, keys, values = map(np.concatenate, zip(*entries, strict=True))
        return places[values != 0], keys[values != 0], values[values != 0]

    @cached_property
    def _vectors(self) -> Vectors:
        encoder = StaticEncoder(Model.open(SHIPPED / "static"))
        parts = slices(len(self._texts), _AT_ONCE)
        return Vectors.joined([Vectors.of(encoder.encode(self._texts[part])) for part in parts])

    @cached_property
    def _words(self) -> Ragged:
        different = normalise(self._texts).str.split(" ").list.unique(maintain_order=True).list.head(_WORDS)
        words = split_words(different.list.join(" "))[1]
        return Ragged(words.offsets, words.values.astype(np.int64))

    @cached_property
    def _ancestors(self) -> Ragged:
        """Here and below, the last is for none fitting."""
        ancestors = self._ontology.hierarchy.ancestors
        return Ragged.from_lengths(np.append(ancestors.lengths, 0), ancestors.values)

    @cached_property
    def _sizes(self) -> Floats:
        return np.log(np.append(self._ontology.hierarchy.descendant_counts, 1))

    @cached_property
    def _prefixes(self) -> Ints:
        prefixes = self._ontology.terms["id"].str.extract("^([^:]*):").fill_null("")
        return np.append(prefixes.rank("dense").to_numpy().astype(np.int64), 0)


def _matrix(places: Ints, keys: Ints, values: Floats, known: Ints, count: int) -> sparse.csr_array:
    """A row for each cell, and a column for each `known` key."""
    columns = np.searchsorted(known, keys)
    is_known = known.take(columns, mode="clip") == keys
    return sparse.csr_array((values[is_known], (places[is_known], columns[is_known])), (count, len(known)))


def _log_odds(cells: pl.DataFrame) -> Floats:
    """Against the right term being none of the options."""
    odds: Floats = (cells["start"] / cells["unlisted"]).log().to_numpy()
    return odds


def _is_among(cells: pl.DataFrame, lines: pl.DataFrame) -> Bools:
    ours, theirs = (each["item"].to_numpy() << 32 | each["term"].to_numpy() for each in (cells, lines))
    return among(ours, np.sort(theirs))
