"""How well systems' similarities agree with a gold's, and with each other."""

import warnings
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.errors import InputError, TermkinWarning
from termkin.evaluation.inputs import Answers, Input
from termkin.evaluation.scores import TABLE_SCHEMA
from termkin.evaluation.similarities import averaged, batet_similarities, read_similarities
from termkin.formats.files import counted
from termkin.ontology import Ontology
from termkin.parallel import slices
from termkin.text.normalise import distinct

_PERMUTATIONS = 999
_MOST_RESAMPLES, _FEWEST_RESAMPLES = 2000, 200
_RESAMPLED_PAIRS = 20_000_000  # Between those two numbers of resamples, about this much work.
_FEWEST_PAIRS = 3
_STRIP = 64


def correlate(
    systems: Mapping[str, Answers],
    gold: Answers,
    *,
    via: Ontology | None = None,
    column: str | None = None,
    gold_column: str | None = None,
) -> pl.DataFrame:
    """Correlations with 95% intervals and tests, over the gold's pairs that every system scores.

    `group` is null against the gold, and otherwise names the other system.

    :param systems: By name, matrices or tables whose first two columns are a pair with a `similarity`.
    :param gold: The same with a `score`. With `via`, mappings, whose terms' Batet similarity is the gold.
    :param column: The column of texts, in mappings.
    :param gold_column: The gold's column of scores, or of term ids.
    """
    gold = Input.of(gold, column, gold_column)
    pairs = read_similarities(gold, is_gold=True) if via is None else batet_similarities(gold, via)
    total = len(pairs)
    for number, (name, answers) in enumerate(systems.items()):
        theirs = averaged(read_similarities(Input.of(answers))).rename({"value": str(number)})
        pairs = pairs.join(theirs, on=["first", "second"], maintain_order="left")
        if len(pairs) < _FEWEST_PAIRS:
            raise InputError(f"{name}: scores fewer than {_FEWEST_PAIRS} of the gold's pairs")
    if len(pairs) < total:
        message = f"{gold}: left out {counted(total - len(pairs), 'pair')} that not every system scores"
        warnings.warn(message, TermkinWarning, stacklevel=2)
    values = pairs.drop("first", "second").to_numpy().T.copy()
    for name, own in zip([str(gold), *systems], values, strict=True):
        if own.min() == own.max():
            raise InputError(f"{name}: every pair has the same value, so there is no correlation")
    texts = distinct(pl.concat([pairs["first"], pairs["second"]]))[1].to_numpy().reshape(2, -1)
    lines = pl.DataFrame(_measures(list(systems), values, texts.astype(np.int64)), schema=TABLE_SCHEMA)
    return lines.with_columns(rows=pl.lit(len(pairs), pl.Int64))


def _measures(names: list[str], values: Floats, texts: Ints) -> Iterator[dict[str, object]]:
    """`values` has a row for the gold and then one for each system. `texts` numbers the pairs' two sides."""
    rng = np.random.default_rng(0)
    levels = [np.unique(own, return_inverse=True)[1] for own in values]
    values = values - values.mean(axis=1, keepdims=True)
    count, size = int(texts.max()) + 1, values.shape[1]
    different = len(np.unique(texts[0] * count + texts[1]))
    is_matrix = size == different == count * (count - 1) // 2 and (texts[0] != texts[1]).all()

    def ranks(weights: Floats) -> Floats:
        return np.stack([_mean_ranks(own, weights) for own in levels])

    def correlations(weights: Floats) -> Floats:
        return np.stack([_pearson(ranks(weights), weights), _pearson(values, weights)])

    def resample() -> Floats:
        """A matrix's pairs are not independent, so there it is the texts that are drawn."""
        units = count if is_matrix else size
        drawn = np.bincount(rng.integers(units, size=units), minlength=units).astype(np.float64)
        return drawn[texts[0]] * drawn[texts[1]] if is_matrix else drawn

    observed, ranked = correlations(np.ones(size)), ranks(np.ones(size))
    repeats = int(np.clip(_RESAMPLED_PAIRS // size, _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    resampled = np.stack([correlations(resample()) for _ in range(repeats)], axis=-1)
    for other, own in combinations(range(len(values)), 2):
        line = {"system": names[other - 1], "group": f"against {names[own - 1]}"}
        line = line if other else {"system": names[own - 1]}
        for kind, measure in enumerate(("Spearman", "Pearson")):
            yield line | _estimate(measure, observed[kind, other, own], resampled[kind, other, own])
        if is_matrix:
            p_value = _mantel(ranked[other], ranked[own], texts, rng)
            yield line | {"measure": "Mantel", "value": observed[0, other, own], "p_value": p_value}
        if other:
            leads = resampled[0, 0, other] - resampled[0, 0, own]
            p_value = min(1, 2 * (1 + min((leads <= 0).sum(), (leads >= 0).sum())) / (1 + repeats))
            lead = _estimate("lead in Spearman", observed[0, 0, other] - observed[0, 0, own], leads)
            yield line | lead | {"p_value": p_value}


def _estimate(measure: str, value: float, resampled: Floats) -> dict[str, object]:
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return {"measure": measure, "value": value, "low": low, "high": high}


def _mean_ranks(levels: Ints, weights: Floats) -> Floats:
    """The ranks around 0 that the values would have, if each stood as often as its weight."""
    counts = np.bincount(levels, weights)
    ranks: Floats = np.cumsum(counts) - counts / 2 - counts.sum() / 2
    return ranks[levels]


def _pearson(values: Floats, weights: Floats) -> Floats:
    """Each row, whose mean is near 0, against each. NaN where a small resample happens to be constant."""
    weighted = values * weights
    sums, raw = weighted.sum(axis=1), np.einsum("ik,jk->ij", weighted, values)
    products = raw - np.outer(sums, sums) / max(weights.sum(), 1)
    varies = np.diag(products) > 1e-9 * np.diag(raw)
    spreads = np.sqrt(np.where(varies, np.diag(products), np.nan))
    correlations: Floats = products / np.outer(spreads, spreads)
    return correlations


def _mantel(first: Floats, second: Floats, texts: Ints, rng: np.random.Generator) -> float:
    """The one-sided p-value of Mantel (1967): how often relabelling one matrix's texts agrees as well."""
    count = int(texts.max()) + 1
    fixed, moved = np.zeros((2, count, count), np.float32)
    fixed[texts.min(axis=0), texts.max(axis=0)] = first
    moved[texts[0], texts[1]] = moved[texts[1], texts[0]] = second
    # Only the upper triangle counts, and a strip of it stays in the processor's cache.
    strips = [(rows, fixed[rows, rows.start :].copy()) for rows in slices(count, _STRIP)]

    def agreement(order: Ints) -> float:
        moves = (moved[order[rows]].take(order[rows.start :], axis=1, mode="clip") for rows, _ in strips)
        return sum(float(np.vdot(strip, move)) for (_, strip), move in zip(strips, moves, strict=True))

    shuffled = np.array([agreement(rng.permutation(count)) for _ in range(_PERMUTATIONS)])
    return float(1 + (shuffled >= agreement(np.arange(count))).sum()) / (1 + _PERMUTATIONS)
