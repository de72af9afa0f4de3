"""What the ranker knows about each text and candidate."""

from dataclasses import dataclass

import numpy as np

from termkin.arrays import Bools, Columns, Floats, among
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
_VOCABULARIES = ("EFO", "MONDO", "HP", "Orphanet", "OBA", "GO", "CHEBI")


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

    names, cosines, identical = index.names, candidates.cosines, candidates.identical
    kinds, relevance = queries.by_view("kind", -1)[:, None], queries.by_view("relevance", 0)[:, None]

    def best_in(kind: int, values: Floats) -> Floats:
        """The most relevant view of a kind comes first. A text without one falls back on the whole."""
        return np.take_along_axis(values, (kinds == kind).argmax(axis=2)[..., None], axis=2)[..., 0]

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
    texts = queries.normalised.str.slice(0, 200).gather(np.arange(len(queries)).repeat(width)).to_list()
    spelled = names.strings.gather(names.string_of[candidates.name].ravel()).to_list()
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
    columns["synonyms"] = np.log(names.by_term.lengths[candidates.terms])
    columns["hinted"] = candidates.hinted
    return columns


def _coverage(queries: Queries, candidates: Candidates, index: StaticIndex, matches: WordMatches) -> Columns:
    has_word = queries.text_words >= 0
    known = np.append(find(queries.words, index.words), -1)[queries.text_words]
    in_text = {
        "weight": queries.text_weights,
        "rarity": np.append(index.word_rarity, 1)[known] * has_word,
    }
    in_name = {"weight": index.word_lengths, "rarity": index.word_rarity}
    columns: Columns = {"text_words": np.log1p(has_word.sum(axis=1))[:, None]}
    columns["unknown_words"] = (((known < 0) & has_word).sum(axis=1) / has_word.sum(axis=1).clip(1))[:, None]
    for side, name in enumerate(("name", "label")):
        words, of_text, of_name = (
            matches.words[:, :, side],
            matches.of_text[:, :, side],
            matches.of_name[:, :, side],
        )
        for kind in in_text:
            columns |= _covered(f"text_by_{name}_{kind}", of_text, in_text[kind][:, None])
            columns |= _covered(f"{name}_{kind}", of_name, in_name[kind][words] * (words >= 0))
        count = (words >= 0).sum(axis=2)
        columns[f"{name}_words"] = np.log(count)
        columns[f"{name}_verbatim"] = (of_name > 0.9).sum(axis=2) / count
        columns[f"{name}_first"] = of_name[..., 0]
        columns[f"{name}_last"] = np.take_along_axis(of_name, count[..., None] - 1, axis=2)[..., 0]
        columns[f"text_first_by_{name}"] = of_text[..., 0]
    in_synonyms = among(candidates.terms[..., None] << 32 | known[:, None], index.term_words)
    anywhere = np.maximum(matches.of_text.max(axis=2), in_synonyms)
    return columns | _covered("text_by_term", anywhere, in_text["weight"][:, None])


def _covered(name: str, matches: Floats, weights: Floats) -> Columns:
    missed = (1 - matches) * weights
    return {
        f"{name}_missed_share": missed.sum(axis=2) / weights.sum(axis=2).clip(1e-6),
        f"{name}_missed": np.log1p(missed.sum(axis=2)),
        f"{name}_worst": missed.max(axis=2),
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
        "depth": np.log(hierarchy.ancestors.lengths[terms]),
        "descendants": np.log(descendants),
        "leaf": descendants == 1,
        "orphan": hierarchy.parents.lengths[terms] == 0,
    }
    for name, related in (("descendant", below), ("ancestor", below.transpose(0, 2, 1))):
        columns[f"{name}s_retrieved"] = np.log1p(related.sum(axis=2))
        best = (related * scores[:, None]).max(axis=2)
        columns[f"best_{name}"] = np.where(related.any(axis=2), best - scores, -0.5)
    columns["share_retrieved"] = below.sum(axis=2) / descendants
    prefixes = ontology.terms["id"].gather(terms.ravel()).str.extract(r"^([^:]+):")
    is_mixed = ontology.terms["id"].str.starts_with("EFO:").any()
    numbers = (
        prefixes.replace_strict(_VOCABULARIES, range(len(_VOCABULARIES)), default=-1)
        .to_numpy()
        .reshape(terms.shape)
    )
    columns |= {f"from_{prefix}": (numbers == at) & is_mixed for at, prefix in enumerate(_VOCABULARIES)}
    columns["from_elsewhere"] = (numbers < 0) & is_mixed
    return columns
