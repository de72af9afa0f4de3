"""The names by which a class is recognised, which are more than its file states."""

from dataclasses import replace

import polars as pl

from termkin.ontology import Ontology, Scope
from termkin.ontology.schema import Tables
from termkin.storage import digest
from termkin.text.fragments import fragment_of, is_wordy, spaced

TRIMMED = "trimmed"
"""The type of a name that has lost a leading code or a closing remark, and so perhaps some meaning."""

_DECORATION = r"^\w*\d{2}[\w.]*\s+[-:–]\s+|\s+[(\[][^()\[\]]+[)\]]$|,?\s+(NOS|\(?(?i:not otherwise specified|unspecified)\)?)$"


def with_names(ontology: Ontology, added: pl.DataFrame, key: object) -> Ontology:
    """`added` has a `term`, `text`, `scope` and `type`. `key` says where they came from."""
    names = pl.concat([ontology.names, added.select(ontology.names.columns).cast(ontology.names.schema)])
    tables = Tables(ontology.terms, names, ontology.links, ontology.annotations).tidy()
    return replace(ontology, names=tables.names, fingerprint=digest(ontology.fingerprint, key))


def with_variants(ontology: Ontology) -> Ontology:
    """Add names from IRI fragments, from camel case, and without codes and remarks."""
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
    added = [
        fragments.with_columns(spaced(text), scope=pl.lit(Scope.SYNONYM.value, names.schema["scope"])),
        humped.with_columns(spaced(text)),
        trimmed,
    ]
    return with_names(replace(ontology, names=names), pl.concat(added, how="diagonal"), "variants")
