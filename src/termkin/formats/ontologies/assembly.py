"""From statements to the four tables of an ontology."""

import re

import polars as pl
from polars import col

from termkin.formats.ontologies import properties
from termkin.formats.ontologies.normalising import LABELS, NAMES, OTHER, REFERENCES, Facts, firsts
from termkin.ontology import Source
from termkin.ontology.building import numbered
from termkin.ontology.identifiers import curies, iris
from termkin.ontology.schema import Tables
from termkin.text.fragments import fragment_of, is_wordy, spaced

_TERM_KINDS = ["class", "object_property", "data_property"]
_BETWEEN_PROPERTIES = {"sub_property_of": "is_a", "equivalent_property": "equivalent_to"}
_OF_PROPERTIES = ["domain", "range", "inverse_of", *_BETWEEN_PROPERTIES]
_SYMMETRIC = ["disjoint_with", "equivalent_to", "inverse_of"]
_NUMBER_IN_PATH = re.compile(r"/v?(\d{4}-\d\d-\d\d|\d+(\.\d+)+)(/|$)")
_BUILT_IN = r"^(_:|(owl|rdfs?|xsd|oboInOwl):|http://www\.w3\.org/2001/XMLSchema#)"


def assemble(facts: Facts, namespaces: dict[str, str]) -> Tables:
    resources = facts.resources.with_columns(kind=facts.first("kind"), label=facts.first(*LABELS))
    terms = _terms(facts, resources)
    positions = resources.select(numbered("id", terms["id"])).to_series()
    # Some files give a synonym, a definition or an xref as a resource, whose label is the text.
    texts = resources.filter(positions.is_null()).select("id", "label").drop_nulls()

    def about(*predicates: str, resolve: bool = False) -> pl.DataFrame:
        statements = facts.of(*predicates)
        if resolve and len(texts):
            statements = statements.with_columns(col("value").replace(*texts))
        statements = statements.filter(~col("value").str.starts_with("_:"))  # A blank node, with no text.
        return statements.with_columns(term=positions.gather(statements["subject"])).drop_nulls("term")

    stated, links = about(*NAMES, resolve=True), about("link")
    labels = firsts(stated, "term", len(terms))
    unnamed = labels.is_null().arg_true()
    words = _words_of(terms[unnamed])
    names = pl.concat(
        [
            stated.select(
                "term",
                text="value",
                scope=col("predicate").replace("preferred_label", "label"),
                type="qualifier",
            ),
            pl.select(term=unnamed, text=words, scope=pl.lit("label"), type=None).drop_nulls("text"),
        ]
    )
    rows = terms.select(numbered("id", resources["id"])).to_series()
    terms = terms.with_columns(
        iri=facts.first("iri")
        .fill_null(resources["iri"])
        .gather(rows)
        .fill_null(iris(terms["id"], namespaces)),
        label=labels.scatter(unnamed, words),
        definition=firsts(about("definition", resolve=True), "term", len(terms)),
        source=0,
    ).with_columns(obsolete=_is_obsolete(about("obsolete"), links))

    links = links.with_columns(object=numbered("value", terms["id"]))
    datatypes = links.filter(col("object").is_null(), qualifier="range").with_columns(predicate="qualifier")
    annotations = [about(*REFERENCES, resolve=True), about(OTHER), datatypes.drop("object")]
    return Tables(
        terms, names, _links(links, resources), pl.concat(annotations).rename({"predicate": "key"})
    ).tidy()


def stated_source(facts: Facts) -> Source:
    """The name and the release are empty where the file does not give them."""
    headers = facts.of("kind").filter(value="ontology")["subject"]
    if headers.is_empty():
        return Source("", "")
    versions = facts.of("release").filter(subject=headers[0])["value"].to_list()
    numbers = [found[1] for version in versions if (found := _NUMBER_IN_PATH.search(version))]
    id, iri = facts.resources.row(headers[0])
    name = "" if id.startswith("_:") else re.sub(r"\.(owl|obo|json|ttl|rdf)$", "", properties.fragment(id))
    return Source(name[:100], [*numbers, *versions, ""][0][:100], iri)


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


def _is_obsolete(flags: pl.DataFrame, links: pl.DataFrame) -> pl.Expr:
    """By a flag, or as older ontologies had it, by a parent or a label that says so."""
    flagged = flags.filter(col("value").str.contains(r"(?i)^(true|t|yes|y|1)$"))
    shelved = links.filter(qualifier="is_a", value="oboInOwl:ObsoleteClass")
    marked = col("label").str.contains("^(obsolete[_ ]|OBSOLETE[:_. ])").fill_null(False)
    return marked | pl.row_index().is_in(pl.concat([flagged, shelved])["term"].implode())


def _words_of(terms: pl.DataFrame) -> pl.Series:
    """The words in the fragment of each id, or null where it is an opaque code."""
    fragment = fragment_of(col("id"))
    # A number is part of the name only in a class that the file declares under an IRI.
    trusted = ~fragment.str.contains(r"\d") | (col("declared") & col("id").str.contains("://"))
    return terms.select(pl.when(is_wordy(fragment) & trusted).then(spaced(fragment))).to_series()


def _links(links: pl.DataFrame, resources: pl.DataFrame) -> pl.DataFrame:
    """With relations by name, and the symmetric ones in both directions."""
    used = links["qualifier"].drop_nulls().unique()
    labels = curies(used).replace_strict(resources["id"], resources["label"], default=None)
    names = {each: properties.relation_name(each, label) for each, label in zip(used, labels, strict=True)}
    relation = col("qualifier").replace(names | {"is_a": "is_a"} | _BETWEEN_PROPERTIES)
    edges = links.select(subject="term", relation=relation, object="object").drop_nulls()
    symmetric = edges.filter(col("relation").is_in(_SYMMETRIC))
    return pl.concat([edges, symmetric.with_columns(subject="object", object="subject")])
