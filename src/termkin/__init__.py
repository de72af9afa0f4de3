"""termkin tells which biomedical terms mean the same thing."""

from importlib import import_module
from typing import TYPE_CHECKING

from termkin._version import __version__
from termkin.errors import InputError, TermkinError, TermkinWarning

if TYPE_CHECKING:
    from termkin.ontology import Ontology
    from termkin.results import Answer, Mappings, Match, Relation, Status

# Imported on first use, so that `termkin --help` pays for no numerical library.
_HOMES = {
    "Answer": "results",
    "Mappings": "results",
    "Match": "results",
    "Ontology": "ontology",
    "Relation": "results",
    "Status": "results",
}

__all__ = [
    "Answer",
    "InputError",
    "Mappings",
    "Match",
    "Ontology",
    "Relation",
    "Status",
    "TermkinError",
    "TermkinWarning",
    "__version__",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'termkin' has no attribute {name!r}")
    return getattr(import_module(f"termkin.{_HOMES[name]}"), name)
