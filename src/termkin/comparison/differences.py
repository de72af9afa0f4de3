"""Why two variables about one thing may not be pooled as they stand."""

from math import log
from typing import NamedTuple

import polars as pl

from termkin.arrays import Ints
from termkin.comparison.features import Features
from termkin.results import Relation

_DENIED = 0.3
_PLAIN_PERIODS = ["ever", "current"]  # A text that names no period could mean either.


def _sides(name: str, default: str | None = None) -> tuple[pl.Expr, pl.Expr]:
    one, other = pl.col(name), pl.col(f"{name}_b")
    return (one.fill_null(default), other.fill_null(default)) if default else (one, other)


def _unlike(name: str, default: str | None = None) -> pl.Expr:
    """Both values, or null where they are alike or, without a `default`, one is unstated."""
    one, other = _sides(name, default)
    return pl.when(one != other).then(one + " vs " + other)


class _Kind(NamedTuple):
    """`factor` is what it leaves of the confidence. Recoding cannot mend one that is `apart`."""

    heading: str
    found: pl.Expr
    factor: float
    apart: bool = True


def _kinds() -> list[_Kind]:
    converts, kinds = _unlike("dimension").is_null(), _unlike("kind", "the trait")
    is_bookkeeping, is_number = kinds.str.contains("bookkeeping"), pl.col("clash").str.contains(r"\d")
    return [
        _Kind("person", _unlike("person", "self"), 0.7),
        _Kind("time", _unlike("aspect", "the trait"), 0.7),
        _Kind("time", _periods(), 0.9, apart=False),
        _Kind("unit", pl.when(converts).then(_unlike("unit")), 0.95, apart=False),
        _Kind("unit", pl.when(~converts).then(_unlike("unit") + ", which do not convert"), 0.5),
        _Kind("coding", _codings(), 0.97, apart=False),
        _Kind("kind", pl.when(is_bookkeeping).then(kinds), 0.3),
        _Kind("kind", pl.when(~is_bookkeeping).then(kinds), 0.6),
        _Kind("wording", pl.when(is_number).then("clash"), 0.45),
        _Kind("wording", pl.when(~is_number).then("clash"), 0.7),
        _Kind("wording", pl.when("renumbered", pl.col("clash").is_null()).then(pl.lit("other numbers")), 0.9),
        _Kind("wording", pl.when("denied").then(pl.lit("one negates the other")), 0.5),
    ]


def _has_period() -> list[pl.Expr]:
    return [~period.is_in(_PLAIN_PERIODS).fill_null(True) for period in _sides("period")]


def _periods() -> pl.Expr:
    days = _sides("days")
    stated = (
        pl.when(pl.any_horizontal(_has_period()))
        .then(_unlike("period", "any time"))
        .otherwise(_unlike("period"))
    )
    return pl.when((days[0] != days[1]).fill_null(True)).then(stated)


def _codings() -> pl.Expr:
    answers = _sides("answers")
    forms = [
        pl.when(own.is_null()).then(unit).otherwise(pl.lit("categories"))
        for own, unit in zip(answers, _sides("unit"), strict=True)
    ]
    return pl.coalesce(
        pl.when(answers[0] != answers[1]).then(pl.lit("other answers")),
        pl.when(_unlike("codes").is_not_null()).then(pl.lit("the same answers under other codes")),
        pl.when(answers[0].is_null() != answers[1].is_null()).then(forms[0] + " vs " + forms[1]),
    )


def differences(
    facts: pl.DataFrame, a: Ints, b: Ints, features: Features, relations: pl.Series
) -> pl.DataFrame:
    """Each pair's `differences` in words, their `factor`, whether they set it `apart`, and its `relation`."""
    columns, kinds = features.columns, _kinds()
    pairs = (
        facts[a]
        .hstack(facts[b].select(pl.all().name.suffix("_b")))
        .with_columns(
            relation=relations,
            clash=features.clash,
            denied=(columns["denies_1"] > _DENIED) | (columns["denies_2"] > _DENIED),
            renumbered=columns["missed_symbol_1"] & columns["missed_symbol_2"],
        )
        .with_columns((f"{kind.heading}: " + kind.found).alias(str(at)) for at, kind in enumerate(kinds))
    )
    told = [(kind, pl.col(str(at))) for at, kind in enumerate(kinds)]
    apart = pl.any_horizontal(words.is_not_null() for kind, words in told if kind.apart)
    has_periods, is_exact = _periods().is_not_null(), pl.col("relation") == Relation.EXACT.value
    # Of two texts that are otherwise the same, the one that states a limit is the narrower.
    limits = [
        pl.when(has_periods).then(period).otherwise(restricted)
        for period, restricted in zip(_has_period(), _sides("restricted"), strict=True)
    ]
    return pairs.select(
        differences=pl.concat_str((words for _, words in told), separator="; ", ignore_nulls=True).replace(
            "", None
        ),
        factor=pl.sum_horizontal(words.is_not_null() * log(kind.factor) for kind, words in told).exp(),
        apart=apart,
        relation=pl.when(apart | (has_periods & (limits[0] == limits[1])))
        .then(pl.lit(Relation.RELATED.value))
        .when(is_exact & limits[0] & ~limits[1])
        .then(pl.lit(Relation.BROADER.value))
        .when(is_exact & limits[1] & ~limits[0])
        .then(pl.lit(Relation.NARROWER.value))
        .otherwise("relation"),
    )
