"""What the pair model knows about two texts. It does not depend on which is the first."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Floats, Ints
from termkin.comparison.landmarks import Landmarks
from termkin.comparison.reading import Reading
from termkin.parallel import in_parallel, slices

_PAIRS_AT_ONCE = 512
_SLIGHT, _USUAL_WEIGHT = 2, 5


@dataclass(frozen=True, eq=False)
class Features:
    """Columns that end in 1 are of the text that says more, which is the second where `swapped`.

    `clash` names the values, such as "left vs right", that the texts give to one property, or is null.
    """

    columns: Columns
    swapped: Bools
    clash: pl.Series

    @classmethod
    def of(cls, reading: Reading, landmarks: Landmarks, a: Ints, b: Ints) -> Self:
        from rapidfuzz import fuzz, process

        batches = [(a[rows], b[rows]) for rows in slices(len(a), _PAIRS_AT_ONCE)]
        parts = list(in_parallel(partial(_by_vectors, reading), batches))
        found = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
        swapped = found["missed"][0] < found["missed"][1]
        columns = {name: values for name, values in found.items() if values.ndim == 1}
        for name in [name for name in found if name not in columns]:
            columns[f"{name}_1"], columns[f"{name}_2"] = np.where(swapped, found[name][::-1], found[name])
        cores, codes = reading.facts["core"].str.head(120), reading.facts["code"]
        spelling = process.cpdist(cores.gather(a).to_list(), cores.gather(b).to_list(), scorer=fuzz.ratio)
        agrees, clash = _claims(reading.claims, a, b)
        columns |= {"spelling": spelling / 100, "agrees": agrees, "clashes": clash.is_not_null().to_numpy()}
        for name, values in (("code", codes), ("category", codes.str.head(3))):
            columns[name] = (
                (2 * (values.gather(a) == values.gather(b)).cast(pl.Int8) - 1).fill_null(0).to_numpy()
            )
        return cls(columns | landmarks.columns(reading.gist, a, b), swapped, clash)


def _by_vectors(reading: Reading, pairs: tuple[Ints, Ints]) -> Columns:
    """A column that is of one text has two rows, for the first texts and for the second."""
    sides = np.stack(pairs)
    words, negated, weights = reading.words[sides], reading.negated[sides], reading.weights[sides]
    width = max(1, int((words < len(reading.word_vectors) - 1).sum(axis=2).max()))
    vectors, is_symbol = reading.word_vectors[words[..., :width]], reading.is_symbol[words]
    wholes = reading.whole.codes[sides] * reading.whole.scales[sides][..., None]
    # "1" and "2" are close as vectors, and are not the same thing.
    same = (words[0][:, :, None] == words[1][:, None]) & (weights[0] > 0)[:, :, None]
    cosines = np.zeros(same.shape, np.float32)
    cosines[:, :width, :width] = vectors[0] @ vectors[1].swapaxes(1, 2)
    cosines = np.where(is_symbol[0][:, :, None] | is_symbol[1][:, None], same, cosines)
    nearest = np.stack([cosines.max(axis=2), cosines.max(axis=1)])
    # One word can stand for all of the other text, as "BMI" does.
    nearest[..., :width] = np.maximum(
        nearest[..., :width], (vectors @ wholes[::-1, :, :, None])[..., 0] * ~is_symbol[..., :width]
    )
    found = ((nearest - 0.25) / 0.7).clip(0, 1)
    missed = (1 - found) * weights * ~negated
    rests = (missed[:, :, None, :width] @ vectors)[:, :, 0]
    segments = reading.segments_of[sides]
    pieces = reading.segments.codes[segments] * reading.segments.scales[segments][..., None]
    of_segments, relevance = pieces[0] @ pieces[1].swapaxes(1, 2), reading.relevance[sides]
    sums = wholes * reading.lengths[sides][..., None]
    counts, cosine = (weights > 0).sum(axis=2), _cosines(wholes)
    return {
        "cosine": cosine,
        "identical": cosine > 0.9999,
        "distance": np.log1p(np.linalg.norm(sums[0] - sums[1], axis=1)),
        "rests": _cosines(rests),
        "main_segments": of_segments[:, 0, 0],
        "any_segments": of_segments.max(axis=(1, 2)),
        "weighted_segments": (of_segments * relevance[0][:, :, None] * relevance[1][:, None]).max(
            axis=(1, 2)
        ),
        "relevance": relevance[..., 0],
        "words": np.log1p(counts),
        "length": np.log1p(reading.lengths[sides]),
        "verbatim": ((found > 0.95) & (weights > 0)).sum(axis=2) / counts.clip(1),
        "missed_words": np.log1p(((found < 0.6) & (weights > _SLIGHT) & ~negated).sum(axis=2)),
        "literal": np.stack([same.any(axis=2), same.any(axis=1)]).sum(axis=2) / counts.clip(1),
        "weightiest": found[..., 0],
        "missed": np.log1p(missed.sum(axis=2)),
        "missed_share": missed.sum(axis=2) / (weights * ~negated).sum(axis=2).clip(1e-6),
        "missed_worst": missed.max(axis=2) / _USUAL_WEIGHT,
        "missed_symbol": (is_symbol & (found < 0.9)).any(axis=2),
        "negates": negated.any(axis=2),
        "denies": (negated * (found > 0.8) * weights).max(axis=2)
        / _USUAL_WEIGHT
        * ~negated.any(axis=2)[::-1],
    }


def _cosines(sides: Floats) -> Floats:
    cosines: Floats = (sides[0] * sides[1]).sum(axis=1) / np.linalg.norm(sides, axis=2).prod(axis=0).clip(
        1e-3
    )
    return cosines


def _claims(claims: pl.DataFrame, a: Ints, b: Ints) -> tuple[Bools, pl.Series]:
    """Whether the texts agree on a side, number or direction, and the first on which they do not."""
    pairs = pl.DataFrame({"a": a, "b": b}).cast(pl.UInt32).with_row_index("pair")
    both = pairs.join(claims, left_on="a", right_on="row", maintain_order="left_right").join(
        claims, left_on=["b", "property"], right_on=["row", "property"], maintain_order="left_right"
    )
    one, other = pl.col("value"), pl.col("value_right")
    clashes = both.filter(~(one == other).any().over("pair", "property")).unique("pair", keep="first")
    named = clashes.select("pair", clash=one.str.extract(r"^(\S+)") + " vs " + other.str.extract(r"^(\S+)"))
    agrees = np.bincount(both.filter(one == other)["pair"], minlength=len(a)) > 0
    return agrees, pairs.join(named, on="pair", how="left", maintain_order="left")["clash"]
