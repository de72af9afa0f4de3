"""Annotated texts: which are fit to learn from, and what subsumes each."""

import logging
import re
import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl

from termkin.arrays import Ragged
from termkin.errors import InputError, TermkinWarning
from termkin.formats.annotations import ROLES, Expression
from termkin.ontology import Ontology
from termkin.ontology.measures import SUBSUMING, Measure, Profiles
from termkin.text.normalise import distinct, word_bag

# Attributes in PATO, such as shape, size and amount. They say what varies, and not what the state is.
_ATTRIBUTES = [
    f"PATO:{number:07}"
    for numbers in (
        (1, 14, 19, 25, 51, 52, 60, 70, 117, 119, 122, 133, 140, 141, 150),
        (915, 921, 1334, 1470, 1595, 2326),
    )
    for number in numbers
]
# Descriptions are a few words, mostly of Latin descent, so only the small words tell their language.
_ENGLISH = r"\b(the|of|and|with|without|or|to|on|from|by|is|are|than|not|between|absent|present)\b"
_FOREIGN = (
    r"\b(d[aeou]|d[aeo]s|del|d?el|l[ae]s?|los|em|en|com|con|sem|sin|ou|por|para|entre|sobre|que|uma|una|une"
    r"|avec|sans|sur|dans|der|die|und|mit|ohne|oder|nicht|ausentes?|presentes?|fehlend|vorhanden)\b"
    r"|\b\w*[ãõçñáéíóúâêôàèäöüß]\w*|[\p{L}&&\P{Latin}&&\P{Greek}]{2,}"
)

log = logging.getLogger("termkin")


def gathered(annotations: pl.DataFrame, *, filtered: bool) -> pl.DataFrame:
    """A row for each different text, with lists of the `ROLES`. A repeated text stays in its first study.

    With `filtered`, texts that are not English go, and those whose every quality is a bare attribute.
    """
    texts = (
        annotations.with_columns(bag=word_bag(annotations["text"]))
        .filter(pl.col("bag") != "")
        .group_by("study", "bag", maintain_order=True)
        .agg(pl.col("text").first(), *ROLES)
    )
    faults = {"repeated": ~pl.col("bag").is_first_distinct()}
    if filtered:
        is_attribute = pl.element().is_in(_ATTRIBUTES).fill_null(False)
        coarse = pl.col("quality").list.eval(is_attribute).list.all()
        faults = {"not English": _is_foreign(), "coarsely annotated": coarse} | faults
    counts = []
    for name, fault in faults.items():
        before, texts = len(texts), texts.filter(~fault)
        counts.append(f"{before - len(texts):,} {name}")
    log.info("Keeping %s texts, without %s", f"{len(texts):,}", ", ".join(counts))
    return texts.drop("bag")


def _is_foreign() -> pl.Expr:
    """A text without a clear sign goes the way of its study."""
    words = pl.col("text").str.replace_all(r"\([^()]*\d{4}[^()]*\)", " ").str.to_lowercase()
    leaning = words.str.count_matches(_FOREIGN).cast(pl.Int64) - words.str.count_matches(_ENGLISH)
    in_foreign_study = (leaning > 0).mean().over("study") > 0.5
    return pl.when(in_foreign_study).then(leaning >= 0).otherwise(leaning > 1)


def profiles_of(texts: pl.DataFrame, ontology: Ontology, measure: Measure) -> Profiles:
    """A text is subsumed by each of its annotations, their terms, and whatever subsumes those.

    The filler of a post-composed term counts where its relation is one that subsumes, such as part-of.
    """
    statements = texts.select(ROLES).with_row_index("item").explode(*ROLES)
    written = statements.unpivot(ROLES, index="item").drop_nulls()
    expressions = written["value"].unique(maintain_order=True)
    parts = pl.DataFrame(
        [(each, part) for each in expressions for part in _subsuming(Expression.parse(each))],
        schema=["value", "name"],
        orient="row",
    )
    terms = ontology.positions(parts["name"])
    current = ontology.current(terms)
    parts = parts.with_columns(term=np.where(current >= 0, current, terms))
    _report_unknown(parts)
    wholes = statements.filter(pl.sum_horizontal(pl.col(ROLES).is_not_null()) > 1).select(
        "item", name=pl.concat_str(pl.col(ROLES).fill_null(""), separator="|"), term=pl.lit(-1, pl.Int64)
    )
    direct = pl.concat(
        [written.join(parts, on="value", maintain_order="left_right").select(*wholes.columns), wholes]
    )
    known, own = direct.filter(pl.col("term") >= 0), direct.filter(pl.col("term") < 0)
    above = measure.ancestors(ontology).take(known["term"].to_numpy())
    items = np.concatenate([known["item"].to_numpy()[above.rows], own["item"]]).astype(np.int64)
    classes = np.concatenate([above.values, len(ontology) + distinct(own["name"])[1].to_numpy()])
    keys = np.unique(items << 32 | classes)
    return Profiles(Ragged.from_pairs(keys >> 32, keys & 0xFFFFFFFF, len(texts)), measure)


def _subsuming(expression: Expression) -> Iterator[str]:
    yield expression.term
    if expression.qualifiers:
        yield str(expression)
    for relation, filler in expression.qualifiers:
        if re.search(SUBSUMING, relation):
            yield from _subsuming(filler)


def _report_unknown(parts: pl.DataFrame) -> None:
    ids = parts.filter(~pl.col("name").str.contains(" ")).unique("name", maintain_order=True)
    unknown = ids.filter(pl.col("term") < 0)["name"]
    if unknown.is_empty():
        return
    fault = f"{len(unknown):,} of the {len(ids):,} annotated terms, such as {unknown[0]}, are in no ontology"
    if 4 * len(unknown) > len(ids):
        raise InputError(f"{fault} that was given; name every ontology that the annotations use")
    warnings.warn(f"{fault}, and so have no ancestors", TermkinWarning, stacklevel=2)
