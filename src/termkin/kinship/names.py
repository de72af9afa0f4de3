"""The names by which a class is recognised, which are more than its file states."""

from dataclasses import replace

import polars as pl

from termkin.ontology import Ontology, Scope
from termkin.ontology.schema import Tables
from termkin.storage import digest
from termkin.text.fragments import fragment_of, is_wordy, spaced

TRIMMED = "trimmed"
"""The type of a name that has lost a code, a remark or its context, and so perhaps some meaning."""

_DECORATION = (
    r"^\w*\d{2}[\w.]*\s+[-:–]\s+|\s+[(\[][^()\[\]]+[)\]]$"
    r"|,?\s+(NOS|\(?(?i:not otherwise specified|unspecified)\)?)$"
)


def with_names(ontology: Ontology, added: pl.DataFrame, key: object) -> Ontology:
    """`added` has a `term`, `text`, `scope` and `type`. `key` says where they came from."""
    names = pl.concat([ontology.names, added.select(ontology.names.columns).cast(ontology.names.schema)])
    tables = Tables(ontology.terms, names, ontology.links, ontology.annotations).tidy()
    return replace(ontology, names=tables.names, fingerprint=digest(ontology.fingerprint, key))


def with_variants(ontology: Ontology, other: Ontology) -> Ontology:
    """Add names from IRI fragments, from camel case, without codes, remarks and obvious context, and with
    acronyms spelled out as the labels of either ontology have them.
    """
    names, text = ontology.names, pl.col("text")
    # Some files, those of the OAEI's Anatomy track among them, call all their synonyms related.
    if not names["scope"].is_in([Scope.EXACT, Scope.SYNONYM]).any():
        names = names.with_columns(pl.col("scope").replace(Scope.RELATED.value, Scope.SYNONYM.value))
    fragments = ontology.terms.with_row_index("term").select("term", text=fragment_of(pl.col("id")))
    fragments = fragments.filter(
        is_wordy(text), ~text.str.contains(r"\d"), ontology.terms["id"].str.contains("[/:]")
    )
    humped = names.filter(text.str.contains(r"^\p{L}*\p{Ll}{2}\p{Lu}\p{Ll}{2}\p{L}*$"))
    decorated = names.filter(text.str.contains(_DECORATION))
    trimmed = decorated.with_columns(text.str.replace_all(_DECORATION, ""), type=pl.lit(TRIMMED))
    labels = _labels(ontology)
    added = [
        fragments.with_columns(spaced(text), scope=pl.lit(Scope.SYNONYM.value, names.schema["scope"])),
        humped.with_columns(spaced(text)),
        trimmed,
        _without_context(labels).with_columns(type=pl.lit(TRIMMED)),
        _spelled_out(labels, pl.concat([labels, _labels(other)])["text"]),
    ]
    return with_names(
        replace(ontology, names=names), pl.concat(added, how="diagonal"), ("variants", other.fingerprint)
    )


def _labels(ontology: Ontology) -> pl.DataFrame:
    labels = ontology.names.filter(ontology.alignable[ontology.names["term"].to_numpy()], scope=Scope.LABEL)
    return labels.with_columns(pl.col("text").str.replace_all("_", " "))


def _without_context(labels: pl.DataFrame) -> pl.DataFrame:
    """A "paper abstract" may be called "abstract", if papers are a class and there is no other abstract."""
    labels = labels.with_columns(pl.col("text").str.to_lowercase())
    words, classes = pl.col("text").str.splitn(" ", 2).struct, labels["text"].implode()
    split = labels.with_columns(context=words[0], text=words[1]).drop_nulls("text")
    return split.filter(
        pl.col("text").is_unique(), pl.col("context").is_in(classes), ~pl.col("text").is_in(classes)
    ).drop("context")


def _spelled_out(labels: pl.DataFrame, phrases: pl.Series) -> pl.DataFrame:
    """Such as "PC chair" for "program committee chair", if no other label has those initials."""
    short = labels.with_columns(acronym=pl.col("text").str.extract(r"\b(\p{Lu}{2,4})\b")).drop_nulls(
        "acronym"
    )
    phrases = (
        phrases.filter(phrases.str.contains(r"^\p{Lu}?\p{Ll}+( \p{Lu}?\p{Ll}+){1,3}$"))
        .str.to_lowercase()
        .unique()
    )
    meanings = pl.DataFrame(
        {"acronym": phrases.str.replace_all(r"(\S)\S*\s?", "$1").str.to_uppercase(), "meaning": phrases}
    )
    found = short.join(meanings.filter(pl.col("acronym").is_unique()), on="acronym", maintain_order="left")
    parts = pl.col("text").str.extract_groups(r"^(.*?)\b\p{Lu}{2,4}\b(.*)$").struct
    # A bare acronym would only guess.
    found = found.filter(pl.col("text") != pl.col("acronym"))
    return found.with_columns(text=parts[0] + pl.col("meaning") + parts[1]).drop("acronym", "meaning")
