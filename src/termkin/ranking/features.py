"""What the ranker knows about each text and candidate."""

import re
from dataclasses import dataclass

import numpy as np

from termkin.arrays import Bools, Columns, Floats, Ints, Ragged, among
from termkin.ontology import Scope
from termkin.ranking.candidates import Candidates
from termkin.ranking.clashes import clashes
from termkin.ranking.popularity import Popularity
from termkin.ranking.queries import AFFIRMED, HEAD, SEGMENT, Queries
from termkin.ranking.words import WordMatches
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.names import find

SCOPES = {scope: number for number, scope in enumerate(Scope)}

# Where an ontology imports others, as EFO does, curators prefer some of them. Elsewhere these are all 0.
VOCABULARIES = ("EFO", "MONDO", "HP", "Orphanet", "OBA", "GO", "CHEBI")

_MARKS = {
    "slash": re.compile(r"[a-zA-Z] ?/ ?[a-zA-Z]"),
    "bracket": re.compile(r"[(\[]"),
    "list": re.compile(r" (and|or) ", re.IGNORECASE),
    "remainder": re.compile(r"\bother\b(?! (and|or) unsp)", re.IGNORECASE),
}


@dataclass(frozen=True, eq=False)
class Features:
    """`columns` broadcast to texts by candidates. `below[t, i, j]` says that candidate j descends from i.

    `matches` holds the candidates' best names and then their labels, on its third axis.
    """

    columns: Columns
    below: Bools
    matches: WordMatches


def describe(
    queries: Queries, candidates: Candidates, index: StaticIndex, popularity: Popularity
) -> Features:
    strings = np.stack([index.names.string_of[candidates.name], index.labels[candidates.terms]], axis=-1)
    matches = WordMatches.between(queries, index, strings)
    below = _below(candidates, index)
    columns = _similarity(queries, candidates, index)
    columns |= _coverage(queries, candidates, index, matches)
    columns |= clashes(queries, index, strings, matches)
    columns |= _place(candidates, index, below)
    columns |= popularity.columns(candidates.terms, index)
    return Features(columns, below, matches)


def gap(values: Floats, valid: Bools) -> Floats:
    """How far each is behind the text's best."""
    behind: Floats = values - values.max(axis=1, keepdims=True, where=valid, initial=-1)
    return behind


def _similarity(queries: Queries, candidates: Candidates, index: StaticIndex) -> Columns:
    from rapidfuzz import fuzz, process

    names, views, cosines, identical = index.names, queries.views, candidates.cosines, candidates.identical
    kinds, relevance = (np.asfortranarray(each)[:, None] for each in (views.kind, views.relevance))

    def best_in(kind: int, values: Floats) -> Floats:
        """The most relevant view of a kind comes first. A text without one falls back on the whole."""
        return values[np.arange(len(values)), :, (views.kind == kind).argmax(axis=1)]

    scores = {
        "name": candidates.name_cosine,
        "closest": cosines[..., 0],
        "label": candidates.label_cosines[..., 0],
        "mean": candidates.mean_cosine,
        "any_view": cosines.max(axis=2),
        "weighted_view": (cosines * relevance).max(axis=2),
        "label_view": (candidates.label_cosines * relevance).max(axis=2),
        "affirmed": best_in(AFFIRMED, cosines),
        "segment": best_in(SEGMENT, cosines),
        "segment_label": best_in(SEGMENT, candidates.label_cosines),
        "head": best_in(HEAD, cosines),
    }
    width = candidates.terms.shape[1]
    texts = np.array([text[:200] for text in queries.normalised.to_list()], object).repeat(width).tolist()
    spelled = names.strings[names.string_of[candidates.name].ravel()].to_list()
    scores["spelling"] = process.cpdist(texts, spelled, scorer=fuzz.ratio).reshape(-1, width) / 100
    columns: Columns = {f"score_{name}": values for name, values in scores.items()}
    columns |= {f"gap_{name}": gap(values, candidates.valid) for name, values in scores.items()}
    columns["same_words"] = cosines[..., 0] > 0.9999
    for name, scope in (("label", Scope.LABEL), ("exact", Scope.SYNONYM), ("name", Scope.BROAD)):
        equal = identical <= SCOPES[scope]
        columns[f"is_{name}"] = equal[..., 0]
        columns[f"segment_is_{name}"] = (equal * relevance * (kinds <= SEGMENT)).max(axis=2)
        columns[f"clause_is_{name}"] = (equal * relevance).max(axis=2)
    scopes = names.scope_of[candidates.name]
    columns |= {
        f"scope_{scope}": scopes == SCOPES[scope]
        for scope in (Scope.LABEL, Scope.RELATED, Scope.NARROW, Scope.BROAD)
    }
    columns |= _parts_left(queries, candidates)
    columns["synonyms"] = np.log(_lengths(names.by_term, candidates.terms))
    columns["hinted"] = candidates.hinted
    return columns


def _parts_left(queries: Queries, candidates: Candidates) -> Columns:
    """Whether a part of the text names something else, or only says the same again in other words."""
    views, cosines = queries.views, candidates.cosines
    relevance = np.asfortranarray(views.relevance)[:, None]
    best = cosines.max(axis=1, keepdims=True)
    return {
        "worst_part": np.where(views.row[:, None] >= 0, cosines, 1).min(axis=2),
        "part_named_better": ((best - cosines) * best * (relevance > 0)).max(axis=2),
        "relevant_part_named_better": ((best - cosines) * relevance).max(axis=2),
        "clauses": (views.kind >= HEAD).sum(axis=1, keepdims=True),
        **{
            f"text_has_{name}": np.array([[bool(mark.search(text))] for text in queries.texts.to_list()])
            for name, mark in _MARKS.items()
        },
    }


def _coverage(queries: Queries, candidates: Candidates, index: StaticIndex, matches: WordMatches) -> Columns:
    has_word = queries.text_words >= 0
    known = np.append(find(queries.words, index.words), -1)[queries.text_words]
    in_text = {
        "weight": queries.text_weights,
        "rarity": np.where(known < 0, 1, index.word_rarity[known]) * has_word,
    }
    in_name = {"weight": index.word_lengths, "rarity": index.word_rarity}
    columns: Columns = {"text_words": np.log1p(has_word.sum(axis=1))[:, None]}
    columns["unknown_words"] = (((known < 0) & has_word).sum(axis=1) / has_word.sum(axis=1).clip(1))[:, None]
    width = max(1, has_word.any(axis=0).sum())

    def text_covered(name: str, found: Floats, weights: Floats) -> Columns:
        used = np.ascontiguousarray(weights[:, :width].T)[..., None]
        return _covered(name, np.moveaxis(found, -1, 0)[:width], used, weights.sum(axis=1, keepdims=True))

    for side, name in enumerate(("name", "label")):
        words = np.moveaxis(matches.words[:, :, side], -1, 0).copy()
        of_name = np.moveaxis(matches.of_name[:, :, side], -1, 0).copy()
        for kind in in_text:
            columns |= text_covered(f"text_by_{name}_{kind}", matches.of_text[:, :, side], in_text[kind])
            weights = in_name[kind].take(words) * (words >= 0)
            columns |= _covered(f"{name}_{kind}", of_name, weights, weights.sum(axis=0))
        count = (words >= 0).sum(axis=0)
        columns[f"{name}_words"] = np.log(count)
        columns[f"{name}_verbatim"] = (of_name > 0.9).sum(axis=0) / count
        columns[f"{name}_first"] = of_name[0]
        columns[f"{name}_last"] = np.take_along_axis(of_name, count[None] - 1, axis=0)[0]
        columns[f"text_first_by_{name}"] = matches.of_text[:, :, side, 0]
    anywhere = matches.of_either.copy(order="K")
    texts, places = np.nonzero(known >= 0)
    in_synonyms = among(candidates.terms[texts] << 32 | known[texts, places, None], index.term_words)
    anywhere[texts, :, places] = np.maximum(anywhere[texts, :, places], in_synonyms)
    return columns | text_covered("text_by_term", anywhere, in_text["weight"])


def _covered(name: str, matches: Floats, weights: Floats, total: Floats) -> Columns:
    """Words are on the first axis. They are added up in order, so that padding changes no sum."""
    missed = (1 - matches) * weights
    summed = missed.sum(axis=0)
    return {
        f"{name}_missed_share": summed / total.clip(1e-6),
        f"{name}_missed": np.log1p(summed),
        f"{name}_worst": missed.max(axis=0),
    }


def _below(candidates: Candidates, index: StaticIndex) -> Bools:
    terms, valid = candidates.terms, candidates.valid
    count, width = terms.shape
    keys = (np.arange(count)[:, None] << 32 | terms).ravel()
    order = np.argsort(keys, kind="stable")
    ancestors = index.names.ontology.hierarchy.ancestors.take(terms.ravel())
    wanted = ancestors.rows // width << 32 | ancestors.values
    cells = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    found = keys[cells] == wanted
    below = np.zeros((count * width, width), bool)
    below[cells[found], ancestors.rows[found] % width] = True
    return below.reshape(count, width, width) & valid[:, None] & ~np.eye(width, dtype=bool)


def _place(candidates: Candidates, index: StaticIndex, below: Bools) -> Columns:
    ontology, terms = index.names.ontology, candidates.terms
    hierarchy, scores = ontology.hierarchy, candidates.cosines[..., 0]
    descendants = hierarchy.descendant_counts[terms]
    columns: Columns = {
        "depth": np.log(_lengths(hierarchy.ancestors, terms)),
        "descendants": np.log(descendants),
        "leaf": descendants == 1,
        "orphan": _lengths(hierarchy.parents, terms) == 0,
    }
    for name, related in (("descendant", below), ("ancestor", below.transpose(0, 2, 1))):
        columns[f"{name}s_retrieved"] = np.log1p(related.sum(axis=2))
        best = (related * scores[:, None]).max(axis=2)
        columns[f"best_{name}"] = np.where(related.any(axis=2), best - scores, -0.5)
    columns["share_retrieved"] = below.sum(axis=2) / descendants
    numbers = index.derived(vocabularies)[terms]
    return columns | {f"from_{name}": numbers == at for at, name in enumerate((*VOCABULARIES, "elsewhere"))}


def vocabularies(index: StaticIndex) -> Ints:
    """Each term's place in `VOCABULARIES` or just past it. All are -1 unless EFO is among them."""
    ids = index.names.ontology.terms["id"]
    has_prefix = [ids.str.starts_with(f"{prefix}:").to_numpy() for prefix in VOCABULARIES]
    numbers = np.select(has_prefix, range(len(VOCABULARIES)), len(VOCABULARIES))
    return numbers if has_prefix[0].any() else np.full(len(ids), -1)


def _lengths(lists: Ragged, rows: Ints) -> Ints:
    return lists.offsets[rows + 1] - lists.offsets[rows]
