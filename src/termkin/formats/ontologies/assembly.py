"""From statements to the four tables of an ontology."""

import re
from collections.abc import Callable

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.ontologies import properties
from termkin.formats.ontologies.statements import Document
from termkin.ontology import Scope, Source
from termkin.ontology.building import numbered
from termkin.ontology.identifiers import curies, iris
from termkin.ontology.schema import Tables

_TERM_KINDS = ["class", "object_property", "data_property"]
_LABELS = ["preferred_label", "label"]
_NAMES = ["preferred_label", *(scope.value for scope in Scope)]
_IN_OTHER_TABLES = [*_NAMES, "kind", "link", "definition", "obsolete", "iri", "id"]
_BETWEEN_PROPERTIES = {"sub_property_of": "is_a", "equivalent_property": "equivalent_to"}
_OF_PROPERTIES = ["domain", "range", "inverse_of", *_BETWEEN_PROPERTIES]
_BUILT_IN = r"^(_:|(owl|rdfs?|xsd|oboInOwl):|http://www\.w3\.org/2001/XMLSchema#)"


def assemble(document: Document, language: str) -> tuple[Tables, Source]:
    """The source's name and release are empty where the file states none."""
    statements = _normalised(document.statements, language)
    labels = _first(pl.concat(statements.filter(predicate=label) for label in _LABELS), "label")
    links = statements.filter(predicate="link")
    terms = _terms(statements, links, labels)
    if terms.is_empty():
        raise InputError("holds no terms")
    ids = terms["id"]

    about = statements.with_columns(term=numbered("subject", ids)).drop_nulls("term")
    # Some files give a synonym or definition as a resource, whose label is the text.
    texts = labels.join(terms, "id", "anti")
    if not texts.is_empty():
        indirect = col("predicate").is_in([*_NAMES, "definition", "xref"])
        about = about.with_columns(
            value=pl.when(indirect).then(col("value").replace(*texts)).otherwise("value")
        )
    terms = _described(terms, about, document.namespaces)

    names = about.filter(col("predicate").is_in(_NAMES)).select(
        "term", text="value", scope=col("predicate").replace("preferred_label", "label"), type="qualifier"
    )
    own = terms.select(term=pl.row_index(), text="label", scope=pl.lit("label"), type=None).drop_nulls("text")
    links = about.filter(predicate="link").select(
        subject="term", relation=_relations(labels, links["qualifier"]), object=numbered("value", ids)
    )
    annotations = about.filter(~col("predicate").is_in(_IN_OTHER_TABLES))
    tables = Tables(
        terms, pl.concat([names, own]), links.drop_nulls(), annotations.rename({"predicate": "key"})
    )
    return tables.tidy(), _source(statements)


def _each(values: pl.Series, convert: Callable[[str], str]) -> pl.Series:
    return values.replace({value: convert(value) for value in values.drop_nulls().unique()})


def _first(statements: pl.DataFrame, name: str) -> pl.DataFrame:
    """The first value stated of each subject."""
    first = statements.unique("subject", keep="first", maintain_order=True)
    return first.select(col("subject").alias("id"), col("value").alias(name))


def _normalised(statements: pl.DataFrame, language: str) -> pl.DataFrame:
    """With termkin's predicates, one spelling for each id, tidy text, and one language where it has names."""
    predicates = _each(statements["predicate"], properties.meaning)
    values = statements["value"].str.strip_chars().str.replace_all(r"\s{2,}|[^\S ]", " ")
    refers = predicates.is_in(["link", "xref", "alt_id", "replaced_by", "consider"]).arg_true()
    types = predicates.is_in(_NAMES).arg_true()
    qualifiers = statements["qualifier"]
    statements = statements.with_columns(
        written="subject",
        subject=curies(statements["subject"]),
        predicate=predicates,
        value=values.scatter(refers, curies(values.gather(refers))),
        qualifier=qualifiers.scatter(types, _each(qualifiers.gather(types), properties.short_name)),
    ).filter(col("value") != "", col("subject") != "")
    if statements["language"].null_count() == len(statements):
        return statements
    tag = col("language").str.to_lowercase()
    wanted = tag.is_null() | (tag == language) | tag.str.starts_with(f"{language}-")
    named = (wanted & col("predicate").is_in(_LABELS)).any().over("subject")
    kept = statements.filter(wanted | ~named)
    # Untagged text is nearly always English, so it comes second to another language that was asked for.
    return kept.sort(~wanted | (tag.is_null() & (language != "en")), maintain_order=True)


def _terms(statements: pl.DataFrame, links: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The id and kind of all that is declared as a term, then of all that is used as one."""
    kinds = statements.filter(predicate="kind")
    declared = _first(kinds.filter(col("value").is_in(_TERM_KINDS)), "kind")
    of_classes = links.filter(~col("qualifier").is_in(_OF_PROPERTIES))
    ends = links.filter(col("qualifier").is_in(["domain", "range"])).join(
        declared, left_on="subject", right_on="id", how="semi", maintain_order="left"
    )
    used = pl.concat([of_classes["subject"], of_classes["value"], ends["value"]])
    if "class" not in declared["kind"] and used.is_empty():  # A plain list of labelled resources.
        used = labels.join(_first(kinds.filter(value="ontology"), "kind"), "id", "anti")["id"]
    else:
        used = used.filter(~used.is_in(kinds["subject"].implode()))
    terms = pl.concat([declared, used.to_frame("id").with_columns(kind=pl.lit("class"))])
    return terms.unique("id", keep="first", maintain_order=True).filter(~col("id").str.contains(_BUILT_IN))


def _described(terms: pl.DataFrame, about: pl.DataFrame, namespaces: dict[str, str]) -> pl.DataFrame:
    written = about.filter(col("written").str.contains("://", literal=True)).with_columns(value="written")
    strongest = pl.concat(about.filter(predicate=predicate) for predicate in _NAMES)
    for described in (
        _first(strongest, "label"),
        _first(about.filter(predicate="definition"), "definition"),
        _first(pl.concat([about.filter(predicate="iri"), written]), "iri"),
    ):
        terms = terms.join(described, "id", "left", maintain_order="left")
    retired = about.filter(
        (col("predicate") == "obsolete") & col("value").str.contains("(?i)^(true|t|yes|y|1)$")
        | (col("qualifier") == "is_a") & (col("value") == "oboInOwl:ObsoleteClass")
    )
    unnamed = terms["label"].is_null().arg_true()
    return terms.with_columns(
        iri=col("iri").fill_null(iris(terms["id"], namespaces)),
        label=terms["label"].scatter(unnamed, _words_of(terms["id"].gather(unnamed))),
        obsolete=col("id").is_in(retired["subject"].implode())
        | col("label").str.contains("^(obsolete[_ ]|OBSOLETE[:_. ])").fill_null(False),
        source=0,
    )


def _words_of(ids: pl.Series) -> pl.Series:
    """The words in each id's fragment, or null where it is an opaque code."""
    fragments = ids.str.extract(r"([^/#:]+)[/#]?$").str.replace_all("%20", "_")
    words = fragments.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    words = words.str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "$1 $2").str.replace_all("_+", " ")
    readable = fragments.str.contains(r"\p{Ll}{2}|^[\p{L}_-]{2,}$") & ~fragments.str.contains(
        r"\d{4}|^[^_]*[_-]\d{3,}$|^[\da-f-]{16,}$"
    )
    return pl.select(pl.when(readable).then(words.str.strip_chars())).to_series().replace("", None)


def _relations(labels: pl.DataFrame, used: pl.Series) -> pl.Expr:
    relations = used.drop_nulls().unique()
    ids = curies(relations)
    label_of = dict(labels.filter(col("id").is_in(ids.implode())).rows())
    names = {
        relation: properties.relation_name(relation, label_of.get(id))
        for relation, id in zip(relations, ids, strict=True)
    }
    return col("qualifier").replace(names | {"is_a": "is_a"} | _BETWEEN_PROPERTIES)


def _source(statements: pl.DataFrame) -> Source:
    headers = statements.filter(predicate="kind", value="ontology")
    if headers.is_empty():
        return Source("", "")
    header = headers["subject"][0]
    versions = statements.filter(subject=header, predicate="release")["value"].to_list()
    numbers = [re.search(r"\d{4}-\d\d-\d\d|(?<![^/\sv])\d+(\.\d+)+", version) for version in versions]
    release = next((found[0] for found in numbers if found), versions[0] if versions else "")
    name = "" if header.startswith("_:") else properties.fragment(header)
    return Source(
        re.sub(r"(\.(owl|obo|json|ttl|rdf))+$", "", name), release, header if "://" in header else None
    )
