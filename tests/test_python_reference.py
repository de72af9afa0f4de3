"""docs/python.md has every public name, with its present signature and attributes."""

import dataclasses
import enum
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import termkin

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
SECTIONS = {
    name: text
    for names, text in re.findall(r"^### (.*)\n((?:(?!##).*\n)*)", PAGE, re.MULTILINE)
    for name in names.split(", ")
}
# What only termkin's own jobs and pages call.
INTERNAL = {
    "Ontology": {"alignable", "is_context"},
    "Review": {"check_items", "learn", "refreshed", "search_ahead"},
    "Traits": {"as_ontology", "distinct", "source"},
}


def signature(name, function):
    """Without annotations and `self`, and the names of its parameters."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("'", '"'), {each.name for each in parameters}


def quoted(text):
    return set(re.findall(r"`([^`\n]+)`", text))


def test_every_public_name_has_a_section():
    assert {*termkin.__all__} - {*SECTIONS} == {"__version__"}


@pytest.mark.parametrize("name", SECTIONS)
def test_a_section_matches_the_code(name):
    section = SECTIONS[name]
    home = re.match(r"\s*From `(.+?)`", section)
    thing = getattr(import_module(home[1] if home else "termkin"), name)
    calls, attributes = {}, set()
    if isinstance(thing, enum.EnumType):
        attributes = {member.value for member in thing}
    elif inspect.isclass(thing):
        members = {key for key in vars(thing) if key[0] != "_"} - INTERNAL.get(name, set())
        calls = {f"{name}.{key}": getattr(thing, key) for key in members if callable(getattr(thing, key))}
        attributes = {key for key in members if f"{name}.{key}" not in calls}
        attributes |= {*inspect.get_annotations(thing)}
        is_result = dataclasses.is_dataclass(thing) and f"\n{name}(" not in section
        if not is_result and not issubclass(thing, Exception):
            calls[name] = thing
    else:
        calls[name] = thing

    signatures = dict(signature(*call) for call in calls.items())
    shown = re.findall(rf"^{name}[.(].*", re.sub(r"\n +", " ", section), re.MULTILINE)
    assert sorted(shown) == sorted(signatures)
    assert attributes <= quoted(section)
    assert set().union(*signatures.values()) <= quoted(PAGE)
