"""What the routes share."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from pathlib import Path
from typing import Annotated

from fastapi import HTTPException
from fastapi.templating import Jinja2Templates
from pydantic import Field

from termkin.curation.terms import TermDetails, TermSearch, term_details
from termkin.formats.files import MAX_TEXT_LENGTH
from termkin.formats.naming import releases_of
from termkin.mapping.mapper import Mapper
from termkin.web.service.batching import Batcher

MAX_TEXTS = 10_000
TEMPLATES = Path(__file__).parent / "templates"
_BRANCHES_KEPT = 32

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
pages = Jinja2Templates(TEMPLATES)


class Backend:
    def __init__(self, mapper: Mapper) -> None:
        self.mapper, self.ontology = mapper, mapper.ontology
        self.batcher, self.terms = Batcher(), TermSearch(mapper)
        self.releases = releases_of(self.ontology.sources)
        self._narrowed = lru_cache(_BRANCHES_KEPT)(Mapper.within)
        # Much is loaded on first use, which no client should wait for.
        self.terms.search("a first request, to warm up")

    def within(self, *branches: Sequence[str]) -> Mapper:
        """The mapper for the terms that are under one id of each list. An empty list sets no limit."""
        return reduce(self._narrowed, map(tuple, filter(None, branches)), self.mapper)

    def details(self, id: str) -> TermDetails:
        if id not in self.ontology:
            raise HTTPException(404, f"{id}: no such term in {self.releases}")
        return term_details(self.ontology, id)
