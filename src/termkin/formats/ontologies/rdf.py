"""What the triples of OWL and SKOS say about terms."""

from collections.abc import Iterable, Iterator

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.files import MAX_NESTING
from termkin.formats.ontologies import axioms
from termkin.formats.ontologies.axioms import Call, Node
from termkin.formats.ontologies.statements import Statement, collect, state
from termkin.formats.ontologies.triples import RESOURCE
from termkin.ontology.identifiers import curies

_KINDS = {
    **dict.fromkeys(["owl:Class", "rdfs:Class", "owl:DeprecatedClass", "skos:Concept"], "class"),
    **{
        f"owl:{kind}Property": "object_property"
        for kind in ("Object", "Transitive", "Symmetric", "InverseFunctional")
    },
    "owl:DatatypeProperty": "data_property",
    **dict.fromkeys(["owl:Ontology", "skos:ConceptScheme"], "ontology"),
    **dict.fromkeys(["owl:AnnotationProperty", "rdfs:Datatype", "skos:Collection"], "other"),
}
_AXIOMS = {
    "rdfs:subClassOf": "SubClassOf",
    "skos:broader": "SubClassOf",
    "owl:equivalentClass": "EquivalentClasses",
    "owl:disjointWith": "DisjointClasses",
    "rdfs:subPropertyOf": "SubObjectPropertyOf",
    "owl:equivalentProperty": "EquivalentObjectProperties",
    "owl:inverseOf": "InverseObjectProperties",
    "rdfs:domain": "ObjectPropertyDomain",
    "rdfs:range": "ObjectPropertyRange",
}
_OPERATORS = {"owl:intersectionOf": "ObjectIntersectionOf", "owl:unionOf": "ObjectUnionOf"}
_STRUCTURE = [
    *_OPERATORS,
    "rdf:first",
    "rdf:rest",
    "owl:onProperty",
    "owl:someValuesFrom",
    "owl:complementOf",
]
_LISTS = ["owl:members", "owl:disjointUnionOf"]
_NAMED = ~col("subject").str.starts_with("_:")


def interpret(triples: Iterable[Statement]) -> pl.DataFrame:
    frame = collect(triples)
    resources = frame.filter(qualifier=RESOURCE)
    types = resources.filter(predicate="rdf:type")
    types = types.with_columns(curies(types["value"]))
    logical = [*_AXIOMS, *_STRUCTURE, *_LISTS, "rdf:type", "skos:narrower", "skos:related"]
    # Of all that is said about a blank node, only a label can matter: it may be a synonym's text.
    noted = ~col("predicate").is_in(logical) & (
        _NAMED | col("predicate").str.contains("(label|literalForm)$")
    )
    return pl.concat(
        [
            state(types, "subject", "kind", col("value").replace_strict(_KINDS, default=None)),
            state(types.filter(value="owl:DeprecatedClass"), "subject", "obsolete", pl.lit("true")),
            frame.filter(noted).with_columns(qualifier=None),
            _typed_synonyms(frame),
            collect(_Logic(resources, types).statements()),
            state(resources.filter(predicate="skos:narrower"), "value", "link", col("subject"), "is_a"),
            state(resources.filter(predicate="skos:related"), "subject", "link", col("value"), "related"),
        ]
    )


def _typed_synonyms(frame: pl.DataFrame) -> pl.DataFrame:
    """A synonym's type is stated of an axiom that repeats the synonym."""
    typed = frame.filter(predicate="oboInOwl:hasSynonymType").select(axiom="subject", qualifier="value")
    for part, column in (("Source", "subject"), ("Property", "predicate"), ("Target", "value")):
        said = frame.filter(predicate=f"owl:annotated{part}").drop("qualifier", "predicate")
        said = said.rename({"subject": "axiom", "value": column}).unique("axiom", keep="first")
        typed = typed.drop("language", strict=False).join(said, "axiom", maintain_order="left")
    return typed.select(frame.columns)


class _Logic:
    """Follows blank nodes, to rebuild the axioms that were flattened into triples."""

    def __init__(self, resources: pl.DataFrame, types: pl.DataFrame) -> None:
        self._triples = resources.select("subject", "predicate", "value")
        self._parts = {part: dict(self._pairs(part)) for part in _STRUCTURE}
        self._disjoint = set(types.filter(value="owl:AllDisjointClasses")["subject"])
        # A blank node belongs to one axiom. Sharing them is tolerated, but not so that the work explodes.
        self._steps_left = 100_000 + 5 * len(resources)

    def statements(self) -> Iterator[Statement]:
        for axiom in self._axioms():
            yield from axioms.statements(axiom)

    def _pairs(self, predicate: str) -> Iterator[tuple[str, str]]:
        return self._triples.filter(predicate=predicate).drop("predicate").iter_rows()

    def _axioms(self) -> Iterator[Call]:
        for predicate, name in _AXIOMS.items():
            for subject, value in self._pairs(predicate):
                yield Call(name, [self._expression(subject), self._expression(value)])
        for predicate, name in _OPERATORS.items():
            for subject, members in self._pairs(predicate):
                if not subject.startswith("_:"):  # OWL 1 defined a class without an equivalence.
                    yield Call("EquivalentClasses", [subject, Call(name, self._list(members))])
        for subject, members in self._pairs("owl:members"):
            if subject in self._disjoint:
                yield Call("DisjointClasses", self._list(members))
        for subject, members in self._pairs("owl:disjointUnionOf"):
            yield Call("DisjointUnion", [self._expression(subject), *self._list(members)])

    def _expression(self, node: str, depth: int = 0) -> Node:
        if not node.startswith("_:"):
            return node
        self._step(depth)
        parts, depth = self._parts, depth + 1
        if (filler := parts["owl:someValuesFrom"].get(node)) and node in parts["owl:onProperty"]:
            ends = (parts["owl:onProperty"][node], filler)
            return Call("ObjectSomeValuesFrom", [self._expression(end, depth) for end in ends])
        for predicate, name in _OPERATORS.items():
            if members := parts[predicate].get(node):
                return Call(name, self._list(members, depth))
        if other := parts["owl:complementOf"].get(node):
            return Call("ObjectComplementOf", [self._expression(other, depth)])
        return Call("Unknown", [])

    def _list(self, cell: str, depth: int = 0) -> list[Node]:
        members = []
        while member := self._parts["rdf:first"].get(cell):
            self._step(depth)
            members.append(self._expression(member, depth))
            cell = self._parts["rdf:rest"].get(cell, "")
        return members

    def _step(self, depth: int) -> None:
        self._steps_left -= 1
        if depth > MAX_NESTING or self._steps_left < 0:
            raise InputError(
                f"a class expression is circular, or nested past the limit of {MAX_NESTING} levels"
            )
