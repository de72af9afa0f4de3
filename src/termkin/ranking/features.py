"""What the ranker knows about each text and candidate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from termkin.arrays import Bools, Floats, Ints, among
from termkin.ontology import Scope
from termkin.ranking.candidates import Candidates
from termkin.ranking.queries import AFFIRMED, HEAD, SEGMENT, Queries
from termkin.ranking.words import WordMatches
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.names import find
from termkin.text.cues import about_relatives, contrasts
from termkin.text.normalise import distinct

Columns = dict[str, NDArray[Any]]
SCOPES = {scope: number for number, scope in enumerate(Scope)}

# Where an ontology imports others, as EFO does, curators prefer some of them. Elsewhere these are all 0.
_VOCABULARIES = ("EFO", "MONDO", "HP", "Orphanet", "OBA", "GO", "CHEBI")
_NEGATION = r"\b(no|not|non\w*|without|never|absent|absence|except|excluding|negative|free)\b"


@dataclass(frozen=True, eq=False)
class Features:
    """`columns` broadcast to texts by candidates. `below[t, i, j]` says that candidate j descends from i.

    `matches` holds the candidates' best names and then their labels, on its third axis.
    """

    columns: Columns
    below: Bools
    matches: WordMatches


def describe(queries: Queries, candidates: Candidates, index: StaticIndex) -> Features:
    strings = np.stack([index.names.string_of[candidates.name], index.labels[candidates.terms]], axis=-1)
    matches = WordMatches.between(queries, index, strings)
    below = _below(candidates, index)
    columns = _similarity(queries, candidates, index)
    columns |= _coverage(queries, candidates, index, matches)
    columns |= _cues(queries, index, strings, matches)
    columns |= _place(queries, candidates, index, below)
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
        "weight": np.append(queries.word_lengths, 0)[queries.text_words] * ~queries.negated,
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


def _cues(queries: Queries, index: StaticIndex, strings: Ints, matches: WordMatches) -> Columns:
    unique, places = distinct(pl.Series(strings.ravel()))
    spelled, at = index.names.strings.gather(unique), places.to_numpy().reshape(strings.shape)
    pairs = pl.DataFrame(
        {"text": np.indices(at.shape, np.uint32)[0].ravel(), "row": at.ravel()}
    ).with_row_index("cell")
    stated = contrasts(queries.normalised).rename({"row": "text"})
    claims = pairs.join(contrasts(spelled), on="row").join(stated, on=["text", "property"], how="left")
    claims = claims.group_by("cell", "property").agg(
        agrees=(pl.col("value") == pl.col("value_right")).any(),
        stated=pl.col("value_right").is_not_null().any(),
    )

    def cells(condition: pl.Expr) -> Bools:
        return np.bincount(claims.filter(condition)["cell"], minlength=at.size).reshape(at.shape) > 0

    words = matches.words
    weights = index.word_lengths[words] * (words >= 0)
    name_denies = spelled.str.contains(_NEGATION).to_numpy()[at]
    has_digit = index.words.str.contains(r"\d").to_numpy()[words] & (words >= 0)
    text_digit = np.append(queries.words.str.contains(r"\d").to_numpy(), False)[queries.text_words]
    initials = spelled.str.replace_all(r"(\S)\S*\s?", "$1")
    order = queries.words.arg_sort()
    as_word = (
        np.append(order.to_numpy(), -2)[find(initials, queries.words.gather(order))]
        if len(order)
        else np.full(len(spelled), -2)
    )
    as_word = np.where((initials.str.len_chars() > 2).to_numpy(), as_word, -2)
    by_side: dict[str, Any] = {
        "contradicts": cells(pl.col("stated") & ~pl.col("agrees")),
        "assumes": cells(~pl.col("stated")),
        "agrees": cells(pl.col("agrees")),
        "denied": ((matches.of_name - matches.affirmed) * weights).sum(axis=3)
        / weights.sum(axis=3)
        * ~name_denies,
        "denies": name_denies,
        "negates": _negates(queries, spelled, at),
        "adds_number": (has_digit & (matches.of_name < 0.9)).any(axis=3),
        "drops_number": (text_digit[:, None, None] & (matches.of_text < 0.9)).any(axis=3),
        "initials": (as_word[at][..., None] == queries.text_words[:, None, None]).any(axis=3),
        "about_relatives": about_relatives(spelled).to_numpy()[at],
        "short": (spelled.str.len_chars() <= 5).to_numpy()[at],
    }
    return {
        "text_denies": queries.negated.any(axis=1)[:, None],
        "text_about_relatives": about_relatives(queries.normalised).to_numpy()[:, None],
        **{
            f"{side}_{cue}": values[..., at]
            for cue, values in by_side.items()
            for at, side in enumerate(("name", "label"))
        },
    }


def _negates(queries: Queries, spelled: pl.Series, at: Ints) -> Bools:
    """Where a name has "non-" before a word that the text has without it."""
    words = spelled.str.extract(r"\bnon ?(\w{3,})")
    cells = np.flatnonzero(words.is_not_null().to_numpy()[at])
    texts, word = " " + queries.normalised.gather(cells // at[0].size), words.gather(at.ravel()[cells])
    found = np.zeros(at.shape, bool)
    joined = texts.str.replace_all(r" no[nt] ", " non")
    found.flat[cells] = pl.select(pl.lit(joined).str.contains(pl.lit(" " + word), literal=True)).to_series()
    return found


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


def _place(queries: Queries, candidates: Candidates, index: StaticIndex, below: Bools) -> Columns:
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
