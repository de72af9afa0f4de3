"""The rows of all the lists that are being compared, and the verdict on pairs of them."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Ints, Ragged
from termkin.comparison.differences import differences
from termkin.comparison.features import Features
from termkin.comparison.pair_model import PairModel
from termkin.comparison.qualifiers import qualifiers
from termkin.comparison.reading import Reading, cleaned, spelled
from termkin.comparison.units import codings, dimensions, standard_units, units_in
from termkin.encoders.static import StaticEncoder
from termkin.parallel import slices
from termkin.ranking.relations import RELATIONS
from termkin.retrieval.search import search
from termkin.retrieval.vectors import Vectors
from termkin.text.cues import is_acronym
from termkin.text.normalise import normalise

OTHER_WORD = "they are worded alike, but for a word"
_ALIKE = 0.7
_IDENTICAL, _AT_MOST = 0.99, 0.98
_MARGIN = 0.35
_LEAST_COSINE = 0.3
_BY_CONTEXT = 0.9
_CONTEXT_SHARPNESS = 3
_PLAUSIBLE = 0.2
_UNLIKE_CONTEXTS = 0.5
_PAIRS_AT_ONCE = 200_000
_RELATION_NAMES = pl.Series([relation.value for relation in RELATIONS])

VERDICT_SCHEMA = pl.Schema(
    dict.fromkeys(("score", "confidence", "factor"), pl.Float64())
    | dict.fromkeys(("relation", "differences", "doubt"), pl.String())
    | dict.fromkeys(("apart", "same_words"), pl.Boolean())
)


class Pool:
    """A row is read as its text, and a short one also with its own description. `_owners` has their rows."""

    def __init__(self, rows: pl.DataFrame, model: PairModel, encoder: StaticEncoder) -> None:
        self._model, self._lists = model, rows["list"]
        contexts = cleaned(rows["context"])
        described = _described(cleaned(rows["text"]), contexts)
        self._owners = np.append(np.arange(len(rows)), described.is_not_null().arg_true())
        self._readings = Ragged.from_pairs(self._owners, np.arange(len(self._owners)), len(rows))
        self._reading = Reading.of(pl.concat([rows["text"], described.drop_nulls()]), encoder)
        around = qualifiers(spelled(contexts)).with_columns(unit=units_in(contexts))
        # A description can say who, when and in what, where the text does not.
        self._facts = self._reading.facts[: len(rows)].with_columns(
            *(pl.col(name).fill_null(around[name]) for name in ("person", "period", "days")),
            *codings(rows["coding"]),
            unit=pl.coalesce(standard_units(rows["unit"]), "unit", around["unit"]),
        )
        self._facts = self._facts.with_columns(dimensions(self._facts["unit"]))
        self._written = normalise(rows["text"])
        self._is_acronym = is_acronym(rows["text"]).to_numpy()
        self._surroundings = Vectors.of(encoder.encode(contexts + " " + self._facts["answers"].fill_null("")))

    def candidates(self, a: Ints, b: Ints, k: int, fewest: int) -> pl.DataFrame:
        """For each of the rows `a`, at least the `fewest` nearest of `b`, and up to `k` that come close."""
        vectors = self._reading.sought
        asked, among = (np.sort(self._readings.take(rows).values) for rows in (a, b))
        asked, among = (rows[self._reading.whole.scales[rows] > 0] for rows in (asked, among))
        found, cosines = search(vectors[asked], vectors[among], k)
        is_close = cosines >= np.maximum(cosines[:, :1] - _MARGIN, _LEAST_COSINE)
        rows, places = np.nonzero(is_close | (np.arange(found.shape[1]) < fewest))
        pairs = {"a": self._owners[asked[rows]], "b": self._owners[among[found[rows, places]]]}
        return pl.DataFrame(pairs).unique(maintain_order=True)

    def judge(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Add the columns of `VERDICT_SCHEMA`. `confidence` is yet to be multiplied by `factor`."""
        parts = [self._judge(pairs[rows]) for rows in slices(len(pairs), _PAIRS_AT_ONCE)]
        return self._with_context(pl.concat(parts))

    def _judge(self, pairs: pl.DataFrame) -> pl.DataFrame:
        sides = [self._readings.take(pairs[side].to_numpy()) for side in "ab"]
        pair, one, other = sides[0].crossed(sides[1])
        a, b = self._owners[one], self._owners[other]
        features = Features.of(self._reading, self._model.landmarks, one, other)
        probabilities, relations = self._model(features)
        facts, by_context = self._reading.facts, (one != a) | (other != b)
        identical, same_words = (
            facts[name].gather(one) == facts[name].gather(other) for name in ("core", "normalised")
        )
        is_blank = (self._reading.lengths[one] == 0) | (self._reading.lengths[other] == 0)
        probabilities = np.where(identical, _IDENTICAL, probabilities.clip(max=_AT_MOST)) * ~is_blank
        is_verbatim = self._written.gather(a) == self._written.gather(b)
        cores = [facts["core"].gather(side) for side in (one, other)]
        has_acronym = self._is_acronym[a] | self._is_acronym[b]
        around = self._surroundings
        at_odds = (around[a].paired_cosines(around[b]) < _UNLIKE_CONTEXTS) & (
            around.scales[a] * around.scales[b] > 0
        )
        doubts = {
            OTHER_WORD: ~identical.to_numpy() & _swap_a_word(features.columns, cores),
            "they match by a description, not by their names": by_context,
            "a bare acronym can stand for other things": has_acronym & (~is_verbatim.to_numpy() | at_odds),
        }
        relation = _RELATION_NAMES.gather(np.where(identical, 0, relations))
        found = differences(self._facts, a, b, features, relation).with_columns(
            pair=pair,
            score=features.columns["cosine"].astype(np.float64).clip(-1, 1),
            confidence=probabilities.astype(np.float64) * np.where(by_context, _BY_CONTEXT, 1),
            doubt=pl.Series(np.select(list(doubts.values()), list(doubts), "")).replace("", None),
            same_words=same_words,
        )
        best = found.sort("pair", -pl.col("confidence") * pl.col("factor"), maintain_order=True)
        return pairs.hstack(best.unique("pair", keep="first", maintain_order=True).drop("pair"))

    def _with_context(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Of a row's plausible matches in a list, demote those whose descriptions and answers agree less."""
        if not self._surroundings.scales.any():
            return pairs
        profiles = Vectors.of(self._surroundings.units() + self._reading.whole[: len(self._lists)].units())
        a, b = (pairs[side].to_numpy() for side in "ab")
        agreement = pl.col("agreement")
        best = agreement.filter(pl.col("confidence") >= _PLAUSIBLE).max().over("a", "list")
        shortfalls = pairs.with_columns(
            agreement=profiles[a].paired_cosines(profiles[b]), list=self._lists.gather(b)
        ).select((best - agreement).clip(0).fill_null(0))
        is_described = self._surroundings.scales[a] + self._surroundings.scales[b] > 0
        factors = np.exp(-_CONTEXT_SHARPNESS * shortfalls.to_series().to_numpy() * is_described)
        return pairs.with_columns(pl.col("factor") * factors)


def _swap_a_word(columns: Columns, cores: list[pl.Series]) -> Bools:
    """Vectors take "leucine" for "isoleucine", and "39+73-" for "39-73+". A plural or a slip is no swap."""
    from rapidfuzz import distance, process

    bags = [side.str.replace_all(r"e?s\b", "").str.split(" ").list.sort().list.join(" ") for side in cores]
    is_slip = (
        process.cpdist(*(bag.to_list() for bag in bags), scorer=distance.Indel.distance, score_cutoff=1) <= 1
    )
    has_digit, has_sign = (
        (cores[0] + " " + cores[1]).str.contains(sign).to_numpy() for sign in (r"\d", r"\bplus\b")
    )
    each_has_own = (columns["literal_1"] < 1) & (columns["literal_2"] < 1) & (has_digit | ~is_slip)
    is_unexplained = (columns["literal_1"] > 0) & (columns["missed_words_1"] * columns["missed_words_2"] > 0)
    swapped: Bools = has_sign | (each_has_own & ((columns["spelling"] >= _ALIKE) | is_unexplained))
    return swapped


def _described(texts: pl.Series, contexts: pl.Series) -> pl.Series:
    """A short text with the start of its description, which replaces a mere code such as `sbp_1`. Or null.

    A context that many rows share, such as a form's name, describes none of them.
    """
    text, start = pl.col("text"), pl.col("context").str.extract(r"^([^.?\n]{3,200})")
    is_own = pl.col("text").n_unique().over(start) <= 2
    is_code = ~text.str.contains(" ") & (text.str.contains(r"[\d_]|^$") | is_acronym(texts))
    described = pl.when(is_code).then(start).when(text.str.count_matches(" ") < 3).then(text + ": " + start)
    return (
        pl.DataFrame({"text": texts, "context": contexts}).select(pl.when(is_own).then(described)).to_series()
    )
