"""Why two variables about one thing may not be pooled as they stand."""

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
    """ "this vs that", or null where they are alike or, without a `default`, one is unstated."""
    one, other = _sides(name, default)
    return pl.when(one != other).then(one + " vs " + other)


def differences(facts: pl.DataFrame, a: Ints, b: Ints, features: Features) -> pl.DataFrame:
    """For each pair: its `differences` in words, the `relation` that they force, and a `factor` for the odds.

    A pair is `apart` if it cannot be one variable however it is recoded.
    """
    columns = features.columns
    pairs = (
        facts[a]
        .hstack(facts[b].select(pl.all().name.suffix("_b")))
        .with_columns(
            clash=features.clash,
            denied=(columns["denies_1"] > _DENIED) | (columns["denies_2"] > _DENIED),
            renumbered=columns["missed_symbol_1"] & columns["missed_symbol_2"],
        )
    )
    periods, answers, units = _sides("period"), _sides("answers"), _sides("unit")
    is_plain = [period.is_null() | period.is_in(_PLAIN_PERIODS) for period in periods]
    is_open = is_plain[0] & is_plain[1] & (periods[0].is_null() | periods[1].is_null())
    period = pl.when(~is_open, ~(pl.col("days") == pl.col("days_b")).fill_null(False)).then(
        _unlike("period", "any time")
    )
    forms = [
        pl.when(own.is_not_null()).then(pl.lit("categories")).otherwise(unit)
        for own, unit in zip(answers, units, strict=True)
    ]
    coding = pl.coalesce(
        pl.when(answers[0] != answers[1]).then(pl.lit("other answers")),
        pl.when(_unlike("codes").is_not_null()).then(pl.lit("the same answers under other codes")),
        pl.when(answers[0].is_null() != answers[1].is_null()).then(forms[0] + " vs " + forms[1]),
    )
    is_bookkeeping = pl.any_horizontal(kind.eq_missing("bookkeeping") for kind in _sides("kind"))
    # The heading, the difference, what it leaves of the confidence, and whether it sets the pair apart.
    kinds = [
        ("person", _unlike("person", "self"), 0.7, True),
        ("time", _unlike("aspect", "the trait"), 0.7, True),
        ("time", period, 0.9, False),
        ("unit", _unlike("unit"), 0.95, False),
        ("coding", coding, 0.97, False),
        ("kind", _unlike("kind", "the trait"), pl.when(is_bookkeeping).then(0.3).otherwise(0.6), True),
        ("wording", pl.col("clash"), 0.7, True),
        (
            "wording",
            pl.when("renumbered", pl.col("clash").is_null()).then(pl.lit("other numbers")),
            0.9,
            True,
        ),
        ("wording", pl.when("denied").then(pl.lit("one negates the other")), 0.5, True),
    ]
    found = pairs.select(
        *(what.alias(str(at)) for at, (_, what, _, _) in enumerate(kinds)), "kind", "kind_b", *periods
    )
    told, has = [], []
    for at, (heading, *_) in enumerate(kinds):
        told.append(f"{heading}: " + pl.col(str(at)))
        has.append(pl.col(str(at)).is_not_null())
    apart = pl.any_horizontal(own for own, kind in zip(has, kinds, strict=True) if kind[3])
    factors = [pl.when(own).then(kind[2]).otherwise(1.0) for own, kind in zip(has, kinds, strict=True)]
    return found.select(
        differences=pl.concat_str(told, separator="; ", ignore_nulls=True).replace("", None),
        apart=apart,
        factor=pl.reduce(pl.Series.__mul__, factors),
        relation=pl.when(apart | (has[2] & (is_plain[0] == is_plain[1])))
        .then(pl.lit(Relation.RELATED.value))
        .when(has[2] & is_plain[1])
        .then(pl.lit(Relation.BROADER.value))
        .when(has[2])
        .then(pl.lit(Relation.NARROWER.value)),
    )
