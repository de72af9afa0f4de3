"""termkin tells which biomedical terms mean the same thing."""

from importlib import import_module
from typing import TYPE_CHECKING

from termkin._version import __version__
from termkin.errors import InputError, TermkinError, TermkinWarning

if TYPE_CHECKING:
    from termkin.alignment.aligning import align
    from termkin.alignment.result import Alignment
    from termkin.comparison import Comparer, Traits, compare
    from termkin.curation.migration import Migration, migrate
    from termkin.curation.review import Review
    from termkin.evaluation import evaluate
    from termkin.formats.mappings import write_mappings
    from termkin.formats.ontologies import load
    from termkin.insertion.inserting import insert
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
    "Alignment": "alignment.result",
    "align": "alignment.aligning",
    "Comparer": "comparison",
    "Traits": "comparison",
    "compare": "comparison",
    "Migration": "curation.migration",
    "migrate": "curation.migration",
    "Review": "curation.review",
    "insert": "insertion.inserting",
    "evaluate": "evaluation",
    "write_mappings": "formats.mappings",
}

__all__ = [
    "Alignment",
    "Answer",
    "Comparer",
    "InputError",
    "Mapper",
    "Mappings",
    "Match",
    "Migration",
    "Ontology",
    "Relation",
    "Review",
    "Scope",
    "Source",
    "Status",
    "Term",
    "TermkinError",
    "TermkinWarning",
    "Traits",
    "__version__",
    "align",
    "compare",
    "evaluate",
    "insert",
    "load",
    "migrate",
    "write_mappings",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'termkin' has no attribute {name!r}")
    return getattr(import_module(f"termkin.{_HOMES[name]}"), name)
