"""From statements to the four tables of an ontology."""

import re

import polars as pl
from polars import col

from termkin.formats.ontologies import properties
from termkin.formats.ontologies.normalising import LABELS, NAMES, Facts
from termkin.ontology import Source
from termkin.ontology.building import numbered
from termkin.ontology.identifiers import curies, iris
from termkin.ontology.schema import Tables

_TERM_KINDS = ["class", "object_property", "data_property"]
_IN_OTHER_TABLES = {*NAMES, "kind", "link", "definition", "obsolete", "iri", "id"}
_BETWEEN_PROPERTIES = {"sub_property_of": "is_a", "equivalent_property": "equivalent_to"}
_OF_PROPERTIES = ["domain", "range", "inverse_of", *_BETWEEN_PROPERTIES]
_SYMMETRIC = ["disjoint_with", "equivalent_to", "inverse_of"]
_BUILT_IN = r"^(_:|(owl|rdfs?|xsd|oboInOwl):|http://www\.w3\.org/2001/XMLSchema#)"


def assemble(facts: Facts, namespaces: dict[str, str]) -> Tables:
    resources = facts.resources.with_columns(
        subject=pl.row_index(), kind=facts.first("kind"), label=facts.first(*LABELS)
    )
    terms = _terms(facts, resources)
    positions = resources.select(numbered("id", terms["id"])).to_series()
    # Some files give a synonym or definition as a resource, whose label is the text.
    texts = resources.filter(positions.is_null()).select("id", "label").drop_nulls()

    def about(*predicates: str) -> pl.DataFrame:
        statements = facts.of(*predicates)
        return statements.with_columns(term=positions.gather(statements["subject"])).drop_nulls("term")

    def resolved(values: pl.Expr) -> pl.Expr:
        return values.replace(*texts) if len(texts) else values

    names = about(*NAMES).select(
        "term",
        text=resolved(col("value")),
        scope=col("predicate").replace("preferred_label", "label"),
        type="qualifier",
    )
    terms = _described(terms, facts, names, namespaces).with_columns(resolved(col("definition")))
    own = terms.select(term=pl.row_index(), text="label", scope=pl.lit("label"), type=None)
    unstated = own.filter(terms["unnamed"], col("text").is_not_null())

    links = about("link").with_columns(object=numbered("value", terms["id"]))
    edges = links.select(
        "object", subject="term", relation=_relations(links["qualifier"], resources)
    ).drop_nulls()
    mirrored = edges.filter(col("relation").is_in(_SYMMETRIC)).rename(
        {"subject": "object", "object": "subject"}
    )
    datatypes = links.filter(col("object").is_null(), qualifier="range").with_columns(predicate="qualifier")
    annotations = about(*(predicate for predicate in facts.by_predicate if predicate not in _IN_OTHER_TABLES))
    value = pl.when(col("predicate") == "xref").then(resolved(col("value"))).otherwise("value")
    return Tables(
        terms,
        pl.concat([names, unstated]),
        pl.concat([edges, mirrored.select(edges.columns)]),
        pl.concat([annotations, datatypes.drop("object")]).select("term", value, key="predicate"),
    ).tidy()


def stated_source(facts: Facts) -> Source:
    """The name and the release are empty where the file does not give them."""
    headers = facts.of("kind").filter(value="ontology")["subject"]
    if headers.is_empty():
        return Source("", "")
    versions = facts.of("release").filter(subject=headers[0])["value"].to_list()
    numbers = [re.search(r"\d{4}-\d\d-\d\d|(?<![^/\sv])\d+(\.\d+)+", version) for version in versions]
    release = next((found[0] for found in numbers if found), versions[0] if versions else "")
    id, iri = facts.resources.row(headers[0])
    name = "" if id.startswith("_:") else properties.fragment(id)[:100]
    return Source(re.sub(r"\.(owl|obo|json|ttl|rdf)$", "", name), release[:100], iri)


def _terms(facts: Facts, resources: pl.DataFrame) -> pl.DataFrame:
    """The id and kind of all that is declared as a term, then of all that is merely used as one."""
    ids, links = resources["id"], facts.of("link")
    kinds = facts.of("kind").filter(col("value").is_in(_TERM_KINDS)).sort("subject", maintain_order=True)
    of_classes = links.filter(~col("qualifier").is_in(_OF_PROPERTIES))
    ends = links.filter(
        col("qualifier").is_in(["domain", "range"]), col("subject").is_in(kinds["subject"].implode())
    )
    used = pl.concat([ids.gather(of_classes["subject"]), of_classes["value"], ends["value"]])
    if used.is_empty() and "class" not in kinds["value"]:  # A plain list of labelled resources.
        used = ids.filter(resources["label"].is_not_null() & resources["kind"].ne_missing("ontology"))
    else:
        used = used.filter(~used.is_in(ids.filter(resources["kind"].is_not_null()).implode()))
    declared = kinds.select(id=ids.gather(kinds["subject"]), kind="value", declared=True)
    terms = pl.concat([declared, used.to_frame("id").with_columns(kind=pl.lit("class"), declared=False)])
    return terms.filter(col("id").is_first_distinct(), ~col("id").str.contains(_BUILT_IN))


def _described(
    terms: pl.DataFrame, facts: Facts, names: pl.DataFrame, namespaces: dict[str, str]
) -> pl.DataFrame:
    rows = terms.select(numbered("id", facts.resources["id"])).to_series()
    strongest = names.filter(col("term").is_first_distinct())
    labels = terms["id"].clear(len(terms)).scatter(strongest["term"], strongest["text"])
    unnamed = labels.is_null()
    retired = facts.of("link").filter(qualifier="is_a", value="oboInOwl:ObsoleteClass")["subject"]
    flagged = facts.first("obsolete").gather(rows).str.contains(r"(?i)^(true|t|yes|y|1)$")
    return terms.with_columns(
        iri=pl.coalesce(
            facts.first("iri").gather(rows),
            facts.resources["iri"].gather(rows),
            iris(terms["id"], namespaces),
        ),
        label=labels.scatter(unnamed.arg_true(), _words_of(terms.filter(unnamed))),
        definition=facts.first("definition").gather(rows),
        unnamed=unnamed,
        source=0,
    ).with_columns(
        obsolete=pl.any_horizontal(
            flagged,
            rows.is_in(retired.implode()),
            col("label").str.contains("^(obsolete[_ ]|OBSOLETE[:_. ])"),
        ).fill_null(False)
    )


def _words_of(terms: pl.DataFrame) -> pl.Series:
    """The words in the fragment of each id, or null where it is an opaque code."""
    fragment = col("id").str.extract(r"([^/#:]+)[/#]?$").str.replace_all("%20", "_")
    words = (
        fragment.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "$1 $2")
        .str.replace_all(r"[_\s]+", " ")
        .str.strip_chars()
    )
    wordy = fragment.str.contains(r"\p{Ll}{2}|^\p{L}[\p{L}_-]+$") & ~fragment.str.contains(r"^[\da-f-]{16,}$")
    # A number is part of the name only in a class that the file declares under an IRI.
    trusted = ~fragment.str.contains(r"\d") | (col("declared") & col("id").str.contains("://"))
    return terms.select(pl.when(wordy & trusted).then(words)).to_series()


def _relations(qualifiers: pl.Series, resources: pl.DataFrame) -> pl.Expr:
    used = qualifiers.drop_nulls().unique()
    labels = curies(used).replace_strict(resources["id"], resources["label"], default=None)
    names = {
        relation: properties.relation_name(relation, label)
        for relation, label in zip(used, labels, strict=True)
    }
    return col("qualifier").replace(names | {"is_a": "is_a"} | _BETWEEN_PROPERTIES)
