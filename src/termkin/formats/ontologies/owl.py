"""OWL's functional syntax, and OWL/XML, which spells the same structure in tags."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from termkin.errors import InputError
from termkin.formats.files import MAX_NESTING, read_text
from termkin.formats.ontologies import axioms
from termkin.formats.ontologies.axioms import Call, Node, Text
from termkin.formats.ontologies.safe_xml import XML, resolve
from termkin.formats.ontologies.statements import Document, Problems, Statement, collect

_NAME = r'[^\s()<>"=\\]++'
_SPACE = r"(?:\s++|#[^\n]*+)*+"
_CONTENT = re.compile(rf"{_SPACE}(?=.)")
_TOKEN = re.compile(
    rf"{_SPACE}(?:(?P<open>[A-Za-z]++)\s*+\(|(?P<close>\))|=?\s*+<(?P<iri>[^<>\n]*+)>|(?P<name>{_NAME})"
    rf'|"(?P<text>(?:[^"\\]++|\\.)*+)"(?:@(?P<language>[\w-]++)|\^\^(?:<[^<>\n]*+>|{_NAME}))?(?=[\s)]))',
    re.DOTALL,
)
_AXIOM = re.compile(
    r"Declaration|Import|Sub\w+Of|(Equivalent|Disjoint|Inverse)\w+|\w+(Assertion|Domain|Range)|HasKey"
)
_NEXT_AXIOM = re.compile(rf"\n[ \t]*+(?=({_AXIOM.pattern})\()")
_ENTITIES = {"Class", "ObjectProperty", "DataProperty", "AnnotationProperty", "NamedIndividual", "Datatype"}


def read_functional(path: Path) -> Document:
    problems = Problems()
    return Document(collect(_functional(read_text(path), path, problems)), problems)


def read_xml(root: Element, children: Iterator[Element]) -> Document:
    return Document(collect(_xml(root, children)))


def _functional(text: str, path: Path, problems: Problems) -> Iterator[Statement]:
    prefixes, header = dict[str, str](), list[str]()
    position, counted, line, closed = 0, 0, 1, False
    while start := _CONTENT.match(text, position):
        position = start.end()
        token = _TOKEN.match(text, position)
        if token and (token["close"] or token["open"] == "Ontology"):
            position, closed = token.end(), bool(token["close"])
        elif token and token["iri"] and len(header) < 2:
            header.append(token["iri"])
            position = token.end()
        elif token and token["open"] and (parsed := _call(text, position, prefixes, path)):
            call, position = parsed
            match call:
                case Call("Prefix", [str(prefix), str(iri)]):
                    prefixes[prefix] = iri
                case _:
                    yield from axioms.statements(call, *header[:1])
        else:
            line, counted = line + text.count("\n", counted, position), position
            problems.add([line], "skipped a malformed axiom")
            following = _NEXT_AXIOM.search(text, position)
            position = following.end() if following else max(position + 1, text.rfind("\n)"))
            if not following and not text.startswith("\n)", position):
                break
    if not closed:
        raise InputError(f"{path}: the file is cut short")
    yield from _header(*header)


def _call(text: str, position: int, prefixes: dict[str, str], path: Path) -> tuple[Call, int] | None:
    """The call that opens at `position` and where it ends, or None if it is malformed."""
    stack = list[Call]()
    while token := _TOKEN.match(text, position):
        position = token.end()
        node: Node
        if name := token["open"]:
            if stack and _AXIOM.fullmatch(name):  # The axiom before it was never closed.
                return None
            if len(stack) >= MAX_NESTING:
                raise InputError(f"{path}: nested past the limit of {MAX_NESTING} levels")
            stack.append(Call(name, []))
            continue
        if token["close"]:
            node = stack.pop()
            if not stack:
                return node, position
        elif name := token["name"]:
            node = name if stack[0].name == "Prefix" else _expanded(name, prefixes)
        elif token["text"] is not None:
            node = Text(re.sub(r'\\(["\\])', r"\1", token["text"]), token["language"])
        else:
            node = token["iri"]
        stack[-1].arguments.append(node)
    return None


def _xml(root: Element, children: Iterator[Element]) -> Iterator[Statement]:
    iri = root.get("ontologyIRI", "_:ontology")
    base, prefixes = root.get(f"{XML}base", iri), dict[str, str]()

    def node(element: Element, parent: str = "") -> Node:
        name, text = element.tag.rpartition("}")[2], element.text or ""
        if name == "Literal":
            return Text(text, element.get(f"{XML}lang") or None)
        if name in ("IRI", "Import"):
            found = resolve(base, text.strip())
        elif name == "AbbreviatedIRI":
            found = _expanded(text.strip(), prefixes)
        elif name in _ENTITIES:
            short = element.get("abbreviatedIRI")
            found = _expanded(short, prefixes) if short else resolve(base, element.get("IRI", ""))
        else:
            return Call(name, [node(child, name) for child in element])
        return Call(name, [found]) if name == "Import" or parent == "Declaration" else found

    yield from _header(iri, root.get("versionIRI"))
    for child in children:
        if child.tag.endswith("Prefix"):
            prefixes[f"{child.get('name', '')}:"] = child.get("IRI", "")
        elif isinstance(axiom := node(child), Call):
            yield from axioms.statements(axiom, iri)


def _expanded(name: str, prefixes: dict[str, str]) -> str:
    prefix, colon, local = name.partition(":")
    return prefixes.get(prefix + colon, prefix + colon) + local


def _header(iri: str = "_:ontology", version: str | None = None) -> Iterator[Statement]:
    yield iri, "kind", "ontology", None, None
    yield iri, "release", version or "", None, None
