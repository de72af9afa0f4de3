"""The JSON API: map, search and compare."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from termkin.comparison import Comparer
from termkin.curation.terms import MAX_HITS, Hit, TermDetails
from termkin.errors import InputError
from termkin.ontology import Source
from termkin.ranking.retrieving import CANDIDATES
from termkin.results import Answer
from termkin.web.service.backend import MAX_TEXTS, Backend, Text
from termkin.web.service.batching import Settings

Texts = Annotated[list[Text], Field(max_length=MAX_TEXTS)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Request(BaseModel):
    # A misspelled option would otherwise be ignored, and change the answer unnoticed.
    model_config = ConfigDict(extra="forbid")


class _Choosing(_Request):
    top: int = Field(1, ge=1, le=CANDIDATES, description="How many terms to list for each text.")
    min_confidence: Share | None = Field(None, description="Below this, none fits; 0 never abstains.")
    min_score: Share | None = Field(None, description="The same, for methods that only measure similarity.")


class _Mapping(_Choosing):
    under: Texts = Field([], description="Answer only from the branches of these ids.")


class MapOne(_Mapping):
    text: Text = Field(description="The text to map.")
    context: Text = Field("", description="A description that settles an ambiguous name.")


class MapMany(_Mapping):
    texts: Texts = Field(description="The texts to map.")
    context: Texts = Field([], description="A description for each text.")


class Search(_Request):
    text: Text = Field(description="An id, the beginnings of a name's words, or a phrase.")
    limit: int = Field(10, ge=1, le=MAX_HITS, description="How many terms to list.")


class _Comparing(_Request):
    via: bool = Field(False, description="Also use the hierarchy of the served ontology.")


class Compare(_Choosing, _Comparing):
    a: Texts = Field(description="The texts to answer.")
    b: Texts = Field(description="The texts to choose from. A match's id is its place here, from 1.")
    one_to_one: bool = Field(False, description="Use each text of b at most once.")


class Pairs(_Comparing):
    pairs: list[tuple[Text, Text]] = Field(max_length=MAX_TEXTS, description="Lists of two texts each.")


@dataclass(frozen=True)
class Answers:
    """An answer for every text, in order."""

    answers: list[Answer]
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class Similarities:
    """One for every pair, in order. It is null where a text is blank."""

    similarities: list[float | None]


def api_routes(backend: Backend, comparer: Callable[[bool], Comparer]) -> APIRouter:
    """`comparer` gives one with or without the hierarchy."""
    routes = APIRouter(tags=["JSON API"])

    def answers(texts: list[str], contexts: list[str], asked: _Mapping) -> list[Answer]:
        settings = Settings(backend.within(asked.under), asked.top, asked.min_confidence, asked.min_score)
        return backend.batcher.map(texts, contexts, settings)

    @routes.get("/map")
    def map_text(asked: Annotated[MapOne, Query()]) -> Answer:
        """Find a term for one text."""
        return answers([asked.text], [asked.context] if asked.context else [], asked)[0]

    @routes.post("/map")
    def map_texts(asked: MapMany) -> Answers:
        """Find a term for each text."""
        if asked.context and len(asked.context) != len(asked.texts):
            raise InputError(f"there are {len(asked.texts):,} texts but {len(asked.context):,} contexts")
        return Answers(answers(asked.texts, asked.context, asked), backend.ontology.sources)

    @routes.get("/search")
    def search(asked: Annotated[Search, Query()]) -> list[Hit]:
        """Find terms as their name is typed: by id, by spelling and by meaning."""
        return backend.terms.search(asked.text, asked.limit)

    @routes.get("/terms/{id:path}")
    def term(id: str) -> TermDetails:
        """A term's definition, synonyms and place in the hierarchy."""
        return backend.details(id)

    @routes.post("/compare")
    def compare(asked: Compare) -> Answers:
        """For each text of one list, find the text of another that means the same."""
        mappings = comparer(asked.via).match(**asked.model_dump(exclude={"via"}))
        return Answers(list(mappings), mappings.sources)

    @routes.post("/compare/pairs")
    def compare_pairs(asked: Pairs) -> Similarities:
        """Score how alike the two texts of each pair are."""
        left, right = ([pair[side] for pair in asked.pairs] for side in (0, 1))
        return Similarities(comparer(asked.via).pairs(left, right)["similarity"].to_list())

    return routes
