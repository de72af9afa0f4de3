"""XML that can neither reach outside its file nor grow without bound."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import cast
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers import expat

from termkin.errors import InputError
from termkin.formats.files import MAX_NESTING, MEGABYTE, open_bytes

MAX_ENTITY_LENGTH = 10_000
MAX_ENTITY_GROWTH = 10  # Times the file's size. Entities that shorten namespaces add less than once that.

XML = "{http://www.w3.org/XML/1998/namespace}"
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")
_REFERENCE = re.compile(r"&([^\s#&;]+);")


def elements(path: Path) -> Iterator[Element]:
    """The root element without its children, then each child of it whole, so that memory stays small."""
    parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
    entities, depth = _Entities(path), 0
    with open_bytes(path) as stream:
        try:
            # Expat parses an unfinished tag again with each piece, so pieces grow while nothing comes out.
            size = MEGABYTE // 16
            while piece := stream.read(size):
                entities.check(piece)
                parser.feed(piece)
                size = min(2 * size, 64 * MEGABYTE)
                for event, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
                    size = MEGABYTE // 16
                    depth += 1 if event == "start" else -1
                    if depth > MAX_NESTING:
                        raise InputError(f"{path}: nested past the limit of {MAX_NESTING} levels")
                    if depth == 1:
                        if event == "start":
                            root = element
                        else:
                            del root[:]
                        yield element
            parser.close()
        except InputError:
            raise
        except (ParseError, expat.ExpatError, LookupError, ValueError) as error:
            raise InputError(f"{path}: the XML is cut short or damaged ({error})") from error


def resolve(base: str, reference: str) -> str:
    """An IRI made absolute. `urljoin` is slow, and drops the base of schemes that it does not know."""
    if _SCHEME.match(reference):
        return reference
    if reference[:1] in "#":
        return base.partition("#")[0] + reference
    try:
        return base + reference if base.endswith("#") else urljoin(base, reference)
    except ValueError:
        return reference


class _RootReached(Exception):
    """The one way to stop Expat from a handler."""


class _Entities:
    """Reads the declarations ahead of the real parser, and counts what their uses will add."""

    def __init__(self, path: Path) -> None:
        self._path, self._lengths, self._room = path, dict[str, int](), 8 * MEGABYTE
        self._in_prolog = True
        self._parser = expat.ParserCreate()
        self._parser.EntityDeclHandler = self._declare
        self._parser.AttlistDeclHandler = self._refuse_default
        self._parser.StartElementHandler = self._leave_prolog

    def check(self, piece: bytes) -> None:
        if self._in_prolog:
            try:
                self._parser.Parse(piece)
            except _RootReached:
                self._in_prolog = False
        if self._lengths:
            used = _REFERENCE.findall(piece.replace(b"\0", b"").decode(errors="replace"))
            self._room += MAX_ENTITY_GROWTH * len(piece) - sum(self._lengths.get(name, 0) for name in used)
            if self._room < 0:
                raise InputError(f"{self._path}: its XML entities expand past the limit")

    def _declare(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None or is_parameter:
            raise InputError(
                f"{self._path}: the XML entity {name} is external or a parameter, which is not read"
            )
        known = dict.fromkeys(["amp", "lt", "gt", "quot", "apos"], 0)
        inner = (
            self._lengths.get(each, known.get(each, MAX_ENTITY_LENGTH)) for each in _REFERENCE.findall(value)
        )
        self._lengths[name] = len(value) + sum(inner)
        if self._lengths[name] > MAX_ENTITY_LENGTH:
            raise InputError(f"{self._path}: its XML entities expand past the limit")

    def _refuse_default(
        self, element: str, name: str, type: str, default: str | None, required: bool
    ) -> None:
        if default is not None:
            raise InputError(f"{self._path}: its DTD gives the attribute {name} a default, which is not read")

    def _leave_prolog(self, *_: object) -> None:
        raise _RootReached
