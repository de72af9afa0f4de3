"""Finding a term as its name is typed, and all that a person needs to judge it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.mapping.mapper import Mapper
from termkin.ontology import Ontology, Synonym
from termkin.retrieval.names import Names
from termkin.retrieval.searches import KNOWN
from termkin.text.normalise import normalise

MAX_HITS = 100
MAX_CHILDREN = 500
_SHORTEST_MEANINGFUL = 3
_WORDS = 12
_INSIDE_COST, _SYNONYM_COST, _BREADTH_GAIN = 8, 16, 2  # In characters of a name's length.
# The first ten hits hold both kinds, whatever the limit, so that pages of hits never overlap.
_SPELLED_FIRST, _MEANT_FIRST, _MEANT = 6, 4, 20


@dataclass(frozen=True)
class Hit:
    """`found_by` is `id`, `name` or `meaning`."""

    id: str
    label: str
    definition: str | None
    ontology: str
    matched_name: str
    found_by: str


@dataclass(frozen=True)
class Neighbour:
    """`descendants` counts the terms below it."""

    id: str
    label: str
    descendants: int


@dataclass(frozen=True)
class TermDetails:
    """`path` leads from a root down to a parent. `children` lists the first of `child_count`, by label."""

    id: str
    label: str
    iri: str | None
    definition: str | None
    ontology: str
    release: str
    obsolete: bool
    synonyms: tuple[Synonym, ...]
    xrefs: tuple[str, ...]
    replaced_by: tuple[Neighbour, ...]
    path: tuple[Neighbour, ...]
    parents: tuple[Neighbour, ...]
    children: tuple[Neighbour, ...]
    child_count: int


class TermSearch:
    """Searches the terms that `mapper` may answer with."""

    def __init__(self, mapper: Mapper) -> None:
        self._mapper, self._ontology = mapper, mapper.ontology
        self._names = Names.open(mapper.ontology, normalise)
        self._spaced = " " + self._names.strings

    def search(self, text: str, limit: int = 10) -> list[Hit]:
        """Terms by id, by the beginnings of a name's words in any order, and by meaning. Best first."""
        ontology = self._ontology
        if (position := ontology.positions([text])[0]) >= 0:
            heirs = ontology.successors[position]
            heirs = heirs[self._mapper.allowed[heirs]]
            hits = _hits(heirs, ontology.terms["id"].gather(heirs), "id")
        else:
            key = normalise([text])[0]
            spelled = self._spelled(key)
            meant = self._meant(text, limit) if len(key) >= _SHORTEST_MEANINGFUL else spelled.clear()
            meant = meant.filter(~pl.col("term").is_in(spelled["term"][:_SPELLED_FIRST].implode()))
            hits = pl.concat([spelled[:_SPELLED_FIRST], meant[:_MEANT_FIRST], spelled, meant])
        hits = hits.filter(pl.col("term").is_first_distinct()).head(min(limit, MAX_HITS))
        terms = ontology.terms.select("id", "label", "definition", "source")[hits["term"]]
        return [
            Hit(id, label or name, definition, ontology.sources[source].name, name, found_by)
            for id, label, definition, source, _, name, found_by in terms.hstack(hits).iter_rows()
        ]

    def _spelled(self, key: str) -> pl.DataFrame:
        """The name itself comes first. Then short labels of general terms that begin with it lead."""
        names, words = self._names, sorted(key.split(), key=len, reverse=True)[:_WORDS]
        places, strings = np.arange(len(names.strings) if words else 0), self._spaced
        for word in words:
            holds = strings.str.contains(f" {word}", literal=True)
            places, strings = places[holds.to_numpy()], strings.filter(holds)
        rows = names.by_string.take(places)
        terms, scopes = names.term_of[rows.values], names.scope_of[rows.values]
        surplus = strings.str.len_bytes().to_numpy().astype(np.int64)[rows.rows] - len(key.encode()) - 1
        is_inside = ~strings.str.starts_with(f" {key}").to_numpy()[rows.rows]
        breadth = np.log2(self._ontology.hierarchy.descendant_counts[terms])
        cost = surplus + _INSIDE_COST * is_inside + _SYNONYM_COST * (scopes > 0) - _BREADTH_GAIN * breadth
        order = np.lexsort((cost, (surplus > 0) | is_inside))
        order = order[self._mapper.allowed[terms[order]]]
        best = order[np.sort(np.unique(terms[order], return_index=True)[1])[:MAX_HITS]]
        return _hits(terms[best], self._ontology.names["text"].gather(rows.values[best]), "name")

    def _meant(self, text: str, limit: int) -> pl.DataFrame:
        """No more than can be shown, since a long list takes a second ranking."""
        matches = self._mapper.map(text, top=min(limit, _MEANT), min_confidence=0).matches
        return _hits(self._ontology.positions(matches["id"]), matches["matched_name"], "meaning")


def _hits(terms: Ints, names: pl.Series, found_by: str) -> pl.DataFrame:
    return pl.DataFrame({"term": terms.astype(np.int64), "name": names}).with_columns(how=pl.lit(found_by))


def term_details(ontology: Ontology, id: str) -> TermDetails:
    """Raises `InputError` for an id that the ontology lacks."""
    term, position, hierarchy = ontology[id], ontology.position(id), ontology.hierarchy
    children = hierarchy.parents.rows[hierarchy.parents.values == position]
    children = children[ontology.live[children]]
    by_label = ontology.terms["label"].gather(children).str.to_lowercase().arg_sort().to_numpy()
    successors = ontology.successors[position]
    return TermDetails(
        term.id,
        term.label or term.id,
        term.iri,
        term.definition,
        term.source.name,
        term.source.release,
        term.obsolete,
        tuple(synonym for synonym in term.synonyms if synonym.type != KNOWN),
        term.xrefs,
        _neighbours(ontology, successors[successors != position]),
        _neighbours(ontology, _path(ontology, position)),
        _neighbours(ontology, hierarchy.parents[position]),
        _neighbours(ontology, children[by_label[:MAX_CHILDREN]]),
        len(children),
    )


def _path(ontology: Ontology, position: int) -> Ints:
    """Upwards by the most specific parent at each step, which tells the most about the term."""
    hierarchy, path = ontology.hierarchy, [position]
    while parents := [parent for parent in hierarchy.parents[path[-1]] if parent not in path]:
        path.append(min(parents, key=hierarchy.descendant_counts.__getitem__))
    return np.array(path[:0:-1], np.int64)


def _neighbours(ontology: Ontology, terms: Ints) -> tuple[Neighbour, ...]:
    ids, labels, counts = ontology.terms["id"], ontology.terms["label"], ontology.hierarchy.descendant_counts
    return tuple(Neighbour(ids[at], labels[at] or ids[at], int(counts[at]) - 1) for at in terms.tolist())
