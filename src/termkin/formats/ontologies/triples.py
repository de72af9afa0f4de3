"""RDF/XML, Turtle and N-Triples to triples.

A triple is a statement whose qualifier is `RESOURCE` where its value is not text.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element

from termkin.errors import InputError
from termkin.formats.files import MAX_NESTING, read_text
from termkin.formats.ontologies.safe_xml import XML, resolve
from termkin.formats.ontologies.statements import Problems, Statement
from termkin.ontology.identifiers import curie

RESOURCE = "resource"
RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"

_NO_BASE = "http://example.org/ontology"  # Not the file's path, on which no result may depend.
_ABOUT, _ID, _NODE_ID, _RESOURCE, _PARSE_TYPE = (
    RDF + name for name in ("about", "ID", "nodeID", "resource", "parseType")
)
_BASE, _LANGUAGE = XML + "base", XML + "lang"
_CLOSED_TEXT = "|".join(
    rf"{quote * 3}(?:[^{quote}\\]++|\\.|{quote}(?!{quote * 2}))*+(?:{quote * 3}|\Z)"
    rf"|{quote}(?:[^{quote}\\\n]++|\\.)*+{quote}"
    for quote in "\"'"
)
_UP_TO_OPEN_TEXT = re.compile(
    rf"""((?:[^"'<#\\]++|<[^<>\n]*+>?|#[^\n]*+|\\.|{_CLOSED_TEXT})*+)(["'][^\n]*+)""", re.DOTALL
)


def from_turtle(path: Path, problems: Problems) -> Iterator[Statement]:
    """Turtle, of which N-Triples is a part. After an error the parser resumes at the next statement."""
    import pyoxigraph as ox

    text = read_text(path)
    if text.count("<<(") > MAX_NESTING:  # Nested deeply, they overflow the parser's stack.
        raise InputError(f"{path}: has more than {MAX_NESTING} triple terms, which are not read")
    quads = ox.parse(_without_open_texts(text, problems), ox.RdfFormat.TURTLE, base_iri=_NO_BASE)
    faulty = 0
    while True:
        try:
            for quad in quads:
                subject, value = quad.subject, quad.object
                if isinstance(subject, ox.Triple) or isinstance(value, ox.Triple):
                    continue
                about = subject.value if isinstance(subject, ox.NamedNode) else str(subject)
                predicate = _short(quad.predicate.value)
                if isinstance(value, ox.Literal):
                    yield about, predicate, value.value, None, value.language
                else:
                    iri = value.value if isinstance(value, ox.NamedNode) else str(value)
                    yield about, predicate, iri, RESOURCE, None
            return
        except SyntaxError as error:
            if "Unexpected end" in error.msg:
                raise InputError(f"{path}: the file is cut short, at line {error.lineno}") from error
            if error.lineno and error.lineno != faulty:
                faulty = error.lineno
                problems.add([faulty], "skipped a malformed statement")


def _without_open_texts(text: str, problems: Problems) -> str:
    """Empty each text that lacks its closing quote, or the parser would take all that follows inside out."""
    pieces, position, line = [], 0, 1
    while found := _UP_TO_OPEN_TEXT.match(text, position):
        line += found[1].count("\n")
        problems.add([line], "skipped a text that has no closing quote")
        ending = found[2].rstrip()[-1]
        pieces += [found[1], '""', ending if ending in ".;," else ""]
        position = found.end()
    return "".join([*pieces, text[position:]])


def from_xml(root: Element, children: Iterator[Element]) -> Iterator[Statement]:
    reader = _XmlReader()
    for child in children:
        reader.node(child, root.get(_BASE, _NO_BASE), root.get(_LANGUAGE))
        yield from reader.triples
        reader.triples.clear()


@lru_cache(1024)
def _short(name: str) -> str:
    """The CURIE of a predicate or an XML tag, since most of a file's text is these few IRIs."""
    return curie(name.removeprefix("{").replace("}", "", 1))


class _XmlReader:
    """Takes what it can from invalid RDF, where pyoxigraph loses its place and reads only UTF-8."""

    def __init__(self) -> None:
        self.triples = list[Statement]()
        self._blanks = (f"_:{number}" for number in count())

    def node(self, element: Element, base: str, language: str | None) -> str:
        attributes = element.attrib
        base, language = attributes.get(_BASE, base), attributes.get(_LANGUAGE, language)
        subject = self._identity(attributes, _ABOUT, base) or next(self._blanks)
        if (type := _short(element.tag)) != "rdf:Description":
            self.triples.append((subject, "rdf:type", type, RESOURCE, None))
        for name, text in attributes.items():
            if name.startswith("{") and not name.startswith((RDF, XML)):
                self.triples.append((subject, _short(name), text, None, language or None))
        for child in element:
            self._property(subject, child, base, language)
        return subject

    def _property(self, subject: str, element: Element, base: str, language: str | None) -> None:
        attributes, predicate = element.attrib, _short(element.tag)
        language, parse_type = attributes.get(_LANGUAGE, language), attributes.get(_PARSE_TYPE)
        if parse_type == "Collection":
            value = "rdf:nil"
            for member in reversed([self.node(child, base, language) for child in element]):
                rest, value = value, next(self._blanks)
                self.triples += [
                    (value, "rdf:first", member, RESOURCE, None),
                    (value, "rdf:rest", rest, RESOURCE, None),
                ]
        elif parse_type == "Resource":
            value = next(self._blanks)
            for child in element:
                self._property(value, child, base, language)
        elif len(element) and not parse_type and not (element.text or "").strip():
            value = self.node(element[0], base, language)
        elif named := self._identity(attributes, _RESOURCE, base):
            value = named
        else:
            text = "".join(element.itertext()) if len(element) else element.text or ""
            self.triples.append((subject, predicate, text, None, language or None))
            return
        self.triples.append((subject, predicate, value, RESOURCE, None))

    @staticmethod
    def _identity(attributes: dict[str, str], key: str, base: str) -> str | None:
        if key in attributes:
            return resolve(base, attributes[key])
        if _NODE_ID in attributes:
            return f"_:n{attributes[_NODE_ID]}"
        return resolve(base, f"#{attributes[_ID]}") if key == _ABOUT and _ID in attributes else None
