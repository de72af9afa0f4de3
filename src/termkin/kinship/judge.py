"""Pairs with their features, and the stored networks that judge them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save

from termkin.arrays import Bools, Columns, Floats, Ints, among, largest
from termkin.encoders.models import MANIFEST, SHIPPED, Model
from termkin.encoders.static import StaticEncoder
from termkin.errors import InputError
from termkin.learning.chooser import Chooser
from termkin.parallel import in_parallel, slices
from termkin.ranking.calibration import Calibration
from termkin.storage import atomic_write

_KIND = "aligner"
_AT_ONCE = 12_000


@dataclass(frozen=True, eq=False)
class Pairs:
    """`values` has a row for each pair `a`, `b`, and a column for each of `columns`."""

    a: Ints
    b: Ints
    columns: list[str]
    values: Floats

    @classmethod
    def of(cls, a: Ints, b: Ints) -> Self:
        return cls(a, b, [], np.empty((len(a), 0), np.float16))

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        return cls.of(frame["a"].to_numpy(), frame["b"].to_numpy())

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> Self:
        a, b, values = map(
            np.concatenate, zip(*((each.a, each.b, each.values) for each in parts), strict=True)
        )
        return cls(a, b, parts[0].columns, values)

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        return type(self)(self.a[rows], self.b[rows], self.columns, self.values[rows])

    @property
    def keys(self) -> Ints:
        return self.a.astype(np.int64) << 32 | self.b

    def is_in(self, others: "Pairs") -> Bools:
        return among(self.keys, np.sort(others.keys))

    def other_than(self, others: "Pairs") -> Self:
        return self[~self.is_in(others)]

    def column(self, name: str) -> Floats:
        return self.values[:, self.columns.index(name)].astype(np.float32)

    def plus(self, columns: Columns) -> Self:
        values = np.column_stack([self.values, np.array(list(columns.values()), np.float16).T])
        return type(self)(self.a, self.b, [*self.columns, *columns], values)

    def described(self, describe: Callable[[Ints, Ints], Columns]) -> Self:
        """With further columns, which are worked out a batch at a time."""

        def with_columns(rows: slice) -> Pairs:
            return self[rows].plus(describe(self.a[rows], self.b[rows]))

        return self.joined(list(in_parallel(with_columns, slices(max(len(self), 1), _AT_ONCE))))

    def flipped(self) -> Self:
        """The same pairs, seen from `b`."""
        twins = {"_a": "_b", "_b": "_a"}
        return type(self)(
            self.b,
            self.a,
            [name[:-2] + twins.get(name[-2:], name[-2:]) for name in self.columns],
            self.values,
        )

    def at(self, others: "Pairs") -> Floats:
        """The first column's value for each of the other pairs, or 0."""
        values = pl.Series(others.keys).replace_strict(
            self.keys, self.values[:, 0].astype(np.float32), default=0
        )
        return values.to_numpy()

    def to_frame(self, columns: list[str]) -> pl.DataFrame:
        return pl.DataFrame({"a": self.a, "b": self.b} | {name: self.column(name) for name in columns})

    def table(self, columns: list[str]) -> Floats:
        return self.values.take([self.columns.index(name) for name in columns], axis=1)


@dataclass(frozen=True, eq=False)
class Judge:
    """Networks that read the named `columns`. Their log odds are averaged."""

    columns: list[str]
    members: Sequence[Chooser]

    def __call__(self, pairs: Pairs) -> Floats:
        """For each pair, the log odds of `b` against nothing, as the answer for `a`."""

        def judged(rows: slice) -> Floats:
            table = pairs[rows].table(self.columns).astype(np.float32)
            scores: Floats = np.mean([member.scores(table) for member in self.members], axis=0)
            return scores

        return np.concatenate(list(in_parallel(judged, slices(max(len(pairs), 1), _AT_ONCE))))


def shares(a: Ints, odds: Floats, competing: Bools | None = None) -> Floats:
    """Each pair's probability among those of its `a` and none. Only `competing` pairs take from others."""
    weights = np.exp(odds.astype(np.float64).clip(-60, 60))
    own = weights if competing is None else weights * competing
    found: Floats = weights / (1 + np.bincount(a, own)[a] + (weights - own))
    return found


def best_rival(a: Ints, values: Floats, floor: float) -> Floats:
    """For each pair, the highest value among the other pairs of its `a`, and at least `floor`."""
    count, values = int(a.max(initial=0)) + 1, values.astype(np.float32)
    first = largest(a, values, count, floor)
    leads = values == first[a]
    is_tied = np.bincount(a, leads, count) > 1
    second = np.where(is_tied, first, largest(a[~leads], values[~leads], count, floor))
    return np.where(leads, second[a], first[a])


def read_judges(model: Model) -> dict[str, Judge]:
    tensors = model.read(f"{model.kind}.safetensors", load_file)

    def members(judge: str) -> list[Chooser]:
        own = {key.partition(".")[2]: stack for key, stack in tensors.items() if key.startswith(f"{judge}.")}
        return [Chooser(**dict(zip(own, arrays, strict=True))) for arrays in zip(*own.values(), strict=True)]

    return {name: Judge(columns, members(name)) for name, columns in model.settings["columns"].items()}


def write_judges(folder: Path, kind: str, judges: dict[str, Judge], settings: dict[str, object]) -> Model:
    tensors = {
        f"{name}.{part}": np.stack([getattr(member, part) for member in judge.members])
        for name, judge in judges.items()
        for part in vars(judge.members[0])
    }
    with atomic_write(folder / f"{kind}.safetensors") as draft:
        draft.write_bytes(save(tensors))
    return Model.seal(
        folder, kind, settings | {"columns": {name: judge.columns for name, judge in judges.items()}}
    )


@dataclass(frozen=True, eq=False)
class Aligner:
    """The judges read no vectors, only their cosines, so they work with any static encoder."""

    encoder: StaticEncoder
    judges: dict[str, Judge]
    calibrations: dict[str, Calibration]
    name: str = "default"

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        """With the static encoder that is the folder or lies in it. By default that is the shipped one."""
        static = folder or SHIPPED
        encoder = Model.open(static / "static" if (static / "static" / MANIFEST).exists() else static)
        if encoder.kind != "static":
            raise InputError(f"{folder}: this job needs a static encoder from termkin train")
        model = Model.open(SHIPPED / _KIND)
        calibrations = {
            name: Calibration(**values) for name, values in model.settings["calibrations"].items()
        }
        name = f"default with {folder.name}" if folder else "default"
        return cls(StaticEncoder(encoder), read_judges(model), calibrations, name)

    def save(self, folder: Path, settings: dict[str, object]) -> Model:
        calibrations = {name: vars(each) for name, each in self.calibrations.items()}
        return write_judges(folder, _KIND, self.judges, settings | {"calibrations": calibrations})
