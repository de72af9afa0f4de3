"""An SSSOM file's header, with what a migration adds to it declared."""

import re
from pathlib import Path
from typing import Any

import yaml

from termkin.errors import InputError
from termkin.formats.files import decode, read_text
from termkin.formats.mappings.lines import MIGRATION_COLUMNS
from termkin.formats.naming import NAMESPACE, code_iri

_BINARY_TABLE = re.compile(rb"PK\x03\x04|PAR1|\xd0\xcf")


class Header:
    """Edits the YAML's nodes and not its values, which keeps the curators' order, quoting and types."""

    def __init__(self, data: bytes, path: Path) -> None:
        text = _metadata(data, path)
        try:
            root = yaml.compose(text, yaml.SafeLoader) or _node({})
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path}: the lines that begin with # are not valid YAML") from error
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}: the lines that begin with # are not SSSOM metadata")
        self._root = root
        self._prefixes = self._slot("curie_map", {})
        self._declare("termkin", NAMESPACE)
        definitions = self._slot("extension_definitions", [])
        defined = {
            str(value.value)
            for entry in definitions
            if isinstance(entry, yaml.MappingNode)
            for _, value in entry.value
        }
        definitions += [
            _node({"slot_name": f"ext_{name}", "property": f"termkin:{name}"})
            for name in MIGRATION_COLUMNS
            if f"ext_{name}" not in defined
        ]

    def curie(self, id: str, iri: str | None) -> str:
        """A term under a prefix that the file declares already, or else under one that it now does."""
        prefix, _, local = id.partition(":")
        if not (iri and local and iri.endswith(local)) or "://" in id:
            iri = iri or code_iri(id)
            prefix, local = "termkin.1", re.split(r"[/#:]", iri)[-1]
        return f"{self._declare(prefix, iri.removesuffix(local))}:{local}"

    def set_release(self, release: str) -> None:
        self._root.value = [
            (key, _node(release) if key.value == "object_source_version" else value)
            for key, value in self._root.value
        ]

    def __str__(self) -> str:
        text: str = yaml.serialize(self._root, allow_unicode=True, width=1 << 30)
        return "".join(f"#{line}\n" for line in text.split("\n")[:-1])

    def _declare(self, prefix: str, namespace: str) -> str:
        declared = {str(key.value): value.value for key, value in self._prefixes}
        if known := [name for name, value in declared.items() if value == namespace]:
            return prefix if prefix in known else known[0]
        if prefix in declared:
            prefix = next(
                name
                for number in range(1, len(declared) + 2)
                if (name := f"termkin.{number}") not in declared
            )
        self._prefixes += _node({prefix: namespace}).value
        return prefix

    def _slot(self, name: str, empty: dict[str, str] | list[str]) -> list[Any]:
        """The entries of a slot, to add to."""
        slot = _node(empty)
        stated = [value for key, value in self._root.value if key.value == name and type(value) is type(slot)]
        if not stated:
            others = [pair for pair in self._root.value if pair[0].value != name]
            self._root.value = [*others, (_node(name), slot)]
            self._root.flow_style = slot.flow_style = False
        entries: list[Any] = (stated[0] if stated else slot).value
        return entries


def _metadata(data: bytes, path: Path) -> str:
    """The YAML above the table, or else in the file beside it."""
    content = "" if _BINARY_TABLE.match(data) else decode(data, str(path))
    titles = re.search(r"(?im)^(?!#).*\bobject.?id", content)
    # A spreadsheet pads each line with separators.
    lines = [
        line[1:].rstrip("\t,;")
        for line in content[: titles.start() if titles else 0].split("\n")
        if line.startswith("#")
    ]
    sibling = path.with_name(f"{path.name.partition('.sssom')[0]}.sssom.yml")
    return read_text(sibling) if not lines and sibling.is_file() else "\n".join(lines)


def _node(value: object) -> Any:
    return yaml.compose(yaml.safe_dump(value, sort_keys=False), yaml.SafeLoader)
