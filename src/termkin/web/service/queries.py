"""Answering a batch of queries of the Reconciliation API 0.2."""

from collections import defaultdict
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from termkin.errors import InputError
from termkin.formats.files import MAX_TEXT_LENGTH
from termkin.ontology import Ontology
from termkin.ranking.retrieving import CANDIDATES
from termkin.results import Answer, Match, Relation, Status
from termkin.retrieval.searches import KNOWN
from termkin.web.service.backend import Backend, Text
from termkin.web.service.batching import Settings

# OpenRefine preselects the commonest type of a few results, so a branch here would hide the other branches.
ANY_TERM = {"id": "term", "name": "Any term"}
CONTEXT = {"id": "context", "name": "Context", "description": "A description that settles an ambiguous name"}
_LIMIT = 5
_MAX_TYPES = 100

Json = dict[str, Any]


class Property(BaseModel):
    pid: str
    v: Any = None


class Query(BaseModel):
    """A type is `ANY_TERM` or the id of a branch."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    query: Text | None = None
    type: str | tuple[str, ...] | None = Field(None, union_mode="left_to_right")
    type_strict: Literal["any", "should", "all"] | None = None
    limit: int | None = Field(None, ge=0)
    properties: list[Property] | None = None

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.type] if isinstance(self.type, str) else self.type or ()))

    @property
    def context(self) -> str:
        values = [each.v for each in self.properties or () if each.pid == CONTEXT["id"]]
        values = [one for value in values for one in (value if isinstance(value, list) else [value])]
        names = (value.get("name") if isinstance(value, dict) else value for value in values)
        return " ".join(str(name) for name in names if name)[:MAX_TEXT_LENGTH]


def reconcile(queries: dict[str, Query], backend: Backend) -> Json:
    groups = defaultdict[tuple[tuple[str, ...], bool, int], list[str]](list)
    for key, query in queries.items():
        if len(query.types) > _MAX_TYPES:
            raise InputError(f"the query {key} is past the limit of {_MAX_TYPES} types")
        limit = min(_LIMIT if query.limit is None else query.limit, CANDIDATES)
        if query.query and limit:
            groups[query.types, query.type_strict == "all", limit].append(key)
    results: dict[str, list[Json]] = {key: [] for key in queries}
    for (types, needs_all, limit), keys in groups.items():
        branches = [[each] for each in types] if needs_all else [list(types)]
        try:
            mapper = backend.within(*(ids for ids in branches if ANY_TERM["id"] not in ids))
        except InputError:  # No term has such a type.
            continue
        texts, contexts = [queries[key].query or "" for key in keys], [queries[key].context for key in keys]
        answers = backend.batcher.map(texts, contexts if any(contexts) else [], Settings(mapper, limit))
        for key, answer in zip(keys, answers, strict=True):
            results[key] = _candidates(answer, types, backend.ontology)[:limit]
    return {key: {"result": result} for key, result in results.items()}


def _candidates(answer: Answer, types: tuple[str, ...], ontology: Ontology) -> list[Json]:
    """Nothing where none fits, since clients take the best candidate in bulk."""
    matches = sorted(answer.terms + answer.candidates, key=_score, reverse=True) if answer.terms else []
    terms = ontology.positions([*(match.id for match in matches), *types]).tolist()
    branches = {term: {"id": id} for id, term in zip(types, terms[len(matches) :], strict=True) if term >= 0}
    labels, definitions = ontology.terms["label"], ontology.terms["definition"]
    return [
        {
            "id": match.id,
            "name": match.label,
            "description": definitions[term] or "",
            "type": [ANY_TERM]
            + [
                branch | {"name": labels[root]}
                for root, branch in branches.items()
                if root in ontology.hierarchy.ancestors[term]
            ],
            "score": _score(match),
            "match": match is answer.best and _needs_no_review(answer, match),
            "features": [
                {"id": "similarity", "value": match.score},
                *({"id": relation.value, "value": match.relation is relation} for relation in Relation),
            ],
        }
        for match, term in zip(matches, terms, strict=False)
    ]


def _score(match: Match) -> float:
    return round(100 * (match.score if match.confidence is None else match.confidence), 1)


def _needs_no_review(answer: Answer, match: Match) -> bool:
    """A client takes a match as the same thing, and has no place to say that the term is only broader."""
    is_same = match.relation is Relation.EXACT or (match.matched_scope == KNOWN and match.confidence == 1)
    return answer.status is Status.ACCEPT and is_same
