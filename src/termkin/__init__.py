"""termkin tells which biomedical terms mean the same thing."""

from importlib import import_module
from typing import TYPE_CHECKING

from termkin._version import __version__
from termkin.errors import InputError, TermkinError, TermkinWarning

if TYPE_CHECKING:
    from termkin.formats.ontologies import load
    from termkin.mapping.mapper import Mapper
    from termkin.ontology import Ontology, Scope, Source, Term
    from termkin.results import Answer, Mappings, Match, Relation, Status

# Imported on first use, so that `termkin --help` pays for no numerical library.
_HOMES = {
    "Answer": "results",
    "Mapper": "mapping.mapper",
    "Mappings": "results",
    "Match": "results",
    "Ontology": "ontology",
    "Relation": "results",
    "Scope": "ontology",
    "Source": "ontology",
    "Status": "results",
    "Term": "ontology",
    "load": "formats.ontologies",
}

__all__ = [
    "Answer",
    "InputError",
    "Mapper",
    "Mappings",
    "Match",
    "Ontology",
    "Relation",
    "Scope",
    "Source",
    "Status",
    "Term",
    "TermkinError",
    "TermkinWarning",
    "__version__",
    "load",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'termkin' has no attribute {name!r}")
    return getattr(import_module(f"termkin.{_HOMES[name]}"), name)
