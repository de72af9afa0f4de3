"""What OWL axioms say about named terms. Every OWL syntax is read into the shape of the functional one."""

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

from termkin.formats.ontologies.statements import Statement

MAX_CLASSES = 300  # In one axiom about all their pairs. A longer list is left out.


class Text(NamedTuple):
    value: str
    language: str | None = None


class Call(NamedTuple):
    """An axiom or an expression, such as `SubClassOf(a b)`. A plain string is an IRI."""

    name: str
    arguments: list["Node"]


Node = str | Text | Call

_KINDS = {
    "Class": "class",
    "ObjectProperty": "object_property",
    "DataProperty": "data_property",
    "AnnotationProperty": "other",
}
_PROPERTY_LINKS = {
    "SubObjectPropertyOf": "sub_property_of",
    "SubDataPropertyOf": "sub_property_of",
    "InverseObjectProperties": "inverse_of",
    "EquivalentObjectProperties": "equivalent_property",
    "EquivalentDataProperties": "equivalent_property",
    "ObjectPropertyDomain": "domain",
    "DataPropertyDomain": "domain",
    "ObjectPropertyRange": "range",
    "DataPropertyRange": "range",
}


def statements(axiom: Call, ontology: str = "_:ontology") -> Iterator[Statement]:
    notes = [each for each in axiom.arguments if isinstance(each, Call) and each.name == "Annotation"]
    arguments = axiom.arguments[len(notes) :]
    match axiom.name, arguments:
        case "AnnotationAssertion", [str(property), str(subject), Text(value, language)]:
            yield subject, property, value, _synonym_type(notes), language
        case "AnnotationAssertion", [str(property), str(subject), str(value)]:
            yield subject, property, value, None, None
        case "Annotation", [str(property), Text(value) | str(value)]:
            yield ontology, property, value, None, None
        case "Import", [str(iri)]:
            yield ontology, "imports", iri, None, None
        case "Declaration", [Call(kind, [str(iri)])] if kind in _KINDS:
            yield iri, "kind", _KINDS[kind], None, None
        case "SubClassOf", [child, parent]:
            yield from _subclass(child, parent)
        case "EquivalentClasses", classes if len(classes) <= MAX_CLASSES:
            for one, other in permutations(classes, 2):
                if isinstance(one, str) and isinstance(other, str):
                    yield _link(one, "equivalent_to", other)
                else:
                    yield from _subclass(one, other)
        case "DisjointClasses", classes if len(classes) <= MAX_CLASSES:
            for one, other in combinations([each for each in classes if isinstance(each, str)], 2):
                yield _link(one, "disjoint_with", other)
        case "DisjointUnion", [whole, *parts]:
            yield from _subclass(Call("ObjectUnionOf", parts), whole)
            yield from statements(Call("DisjointClasses", parts))
        case name, [str(property), end] if name in _PROPERTY_LINKS:
            for each in _named(end, "ObjectUnionOf"):
                yield _link(property, _PROPERTY_LINKS[name], each)


def _subclass(child: Node, parent: Node) -> Iterator[Statement]:
    """Each member of a union is below each member of an intersection."""
    for term in _named(child, "ObjectUnionOf"):
        for member in _members(parent, "ObjectIntersectionOf"):
            match member:
                case str():
                    yield _link(term, "is_a", member)
                case Call("ObjectSomeValuesFrom", [str(relation), filler]):
                    for each in _named(filler, "ObjectIntersectionOf"):
                        yield _link(term, relation, each)
                case Call("ObjectComplementOf", [str(other)]):
                    yield _link(term, "disjoint_with", other)


def _members(expression: Node, operator: str) -> Iterator[Node]:
    if isinstance(expression, Call) and expression.name == operator:
        for argument in expression.arguments:
            yield from _members(argument, operator)
    else:
        yield expression


def _named(expression: Node, operator: str) -> list[str]:
    return [member for member in _members(expression, operator) if isinstance(member, str)]


def _synonym_type(notes: list[Call]) -> str | None:
    for note in notes:
        match note.arguments:
            case [str(property), Text(value) | str(value)] if property.endswith("hasSynonymType"):
                return value
    return None


def _link(subject: str, relation: str, object: str) -> Statement:
    return subject, "link", object, relation, None
