"""What speaks for and against each concept that a name might join."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from termkin.arrays import Bools, Columns, Floats, Ints, largest
from termkin.insertion.differences import Differences
from termkin.insertion.peers import Peers
from termkin.insertion.retriever import TEXTS_AT_ONCE
from termkin.insertion.shortlist import Shortlist
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases, counted, lacking
from termkin.kinship.judge import Pairs
from termkin.ontology import Scope
from termkin.parallel import in_parallel, slices
from termkin.ranking.features import SCOPES
from termkin.retrieval.vectors import Vectors, cosines_at

CANDIDATES = 10
_LONGEST_DEFINITION = 300

_Found = TypeVar("_Found")


class Evidence:
    """Features for a batch of texts at a time. A pair is a text and a place among its candidates or peers.

    Held-out names differ from those of a real release. A column says which these are, so that a network can
    learn from both.
    """

    def __init__(self, asked: Phrases, vocabulary: Vocabulary, *, held_out: bool = False) -> None:
        self.asked, self.vocabulary, self._held_out = asked, vocabulary, held_out
        self.shortlist = Shortlist.find(asked, vocabulary, CANDIDATES)
        self._definitions = _definitions(asked, vocabulary, self.shortlist.terms)

    @cached_property
    def peers(self) -> Peers:
        return Peers.among(self.asked)

    def in_batches(self, work: Callable[[slice], _Found]) -> list[_Found]:
        return list(in_parallel(work, slices(len(self.asked), TEXTS_AT_ONCE)))

    def of_peers(self, rows: slice) -> Pairs:
        columns = self.peers.describe(rows, self.asked, self.vocabulary, self.shortlist)
        return self._pairs(rows, self.peers.others.shape[1], columns)

    def of_candidates(self, rows: slice) -> Pairs:
        vocabulary, listed = self.vocabulary, self.shortlist[rows]
        paired = self.asked[np.arange(len(self.asked))[rows].repeat(CANDIDATES)]
        terms, names = listed.terms.ravel(), listed.name.ravel()
        nearest, further = (
            Differences.between(paired, vocabulary.wording.names(each), vocabulary)
            for each in (names, listed.other_name.ravel())
        )
        columns: Columns = {
            **nearest.columns,
            **{f"other_name_{name}": values for name, values in further.columns.items()},
            **_all_names(paired, vocabulary, terms, nearest),
            **{name: values[rows] for name, values in self._definitions.items()},
            "best_cosine": listed.cosine,
            "mean_cosine": listed.mean_cosine,
            "any_precedents": np.log1p(listed.precedents),
            "names": np.log(vocabulary.by_term.lengths[terms]),
            "symbols": np.log1p(vocabulary.symbol_counts[terms]),
            "place": np.tile(np.log1p(np.arange(CANDIDATES)), len(listed.terms)),
            "is_label": names == vocabulary.by_term.values[vocabulary.by_term.offsets[terms]],
            "is_loose": vocabulary.names.scope_of[names] > SCOPES[Scope.SYNONYM],
            "held_out": np.full(len(terms), self._held_out),
        }
        columns = {name: values.reshape(listed.terms.shape) for name, values in columns.items()}
        others = listed.valid[:, None] & ~np.eye(CANDIDATES, dtype=bool)
        columns |= _competition(columns, others) | _place(vocabulary, listed.terms, others, listed.cosine)
        return self._pairs(rows, CANDIDATES, columns)

    def _pairs(self, rows: slice, width: int, columns: Columns) -> Pairs:
        texts = np.arange(len(self.asked))[rows]
        pairs = Pairs.of(texts.repeat(width), np.tile(np.arange(width), len(texts)))
        return pairs.plus({name: values.ravel() for name, values in columns.items()})


def _all_names(paired: Phrases, vocabulary: Vocabulary, terms: Ints, nearest: Differences) -> Columns:
    """A word matters less where some other name of the concept has it too, or does without it."""
    known, adds, drops = vocabulary.term_words[terms], nearest.adds.words, nearest.drops.words
    wording, most = vocabulary.wording, partial(largest, count=len(terms))
    foreign = lacking(paired.bags, known)
    is_foreign = np.isin(adds.rows << 32 | adds.values, foreign.rows << 32 | foreign.values)
    names_with = known[drops.rows, drops.values] if len(drops.values) else np.zeros(0)
    usual = names_with / vocabulary.by_term.lengths[terms][drops.rows]
    columns: Columns = {
        "foreign_words": np.log1p(foreign.lengths),
        "foreign_share": foreign.lengths / np.diff(paired.bags.indptr).clip(1),
        "foreign_number": most(foreign.rows, wording.senses.is_number[foreign.values]),
        "core": most(drops.rows, usual),
    }
    for name, extra, share in (("foreign", nearest.adds, is_foreign), ("core", nearest.drops, usual)):
        rows, words, missed = extra.words.rows, extra.words.values, extra.unexplained * share
        columns[f"{name}_weight"] = np.log1p(np.bincount(rows, missed * wording.weights[words], len(terms)))
        columns[f"{name}_rarity"] = most(rows, missed * vocabulary.rarity[words])
    return columns


def _definitions(asked: Phrases, vocabulary: Vocabulary, terms: Ints) -> Columns:
    stated, encoder = vocabulary.ontology.terms["definition"], vocabulary.wording.index.encoder
    defined, cosines = stated.is_not_null().to_numpy()[terms], np.zeros(terms.shape, np.float32)
    different, places = np.unique(terms[defined], return_inverse=True)
    vectors = Vectors.of(encoder.encode(stated[different].str.head(_LONGEST_DEFINITION)))
    cosines[defined] = cosines_at(asked.vectors, np.nonzero(defined)[0], places, vectors)
    return {"defined": defined, "definition": cosines}


def _competition(columns: Columns, others: Bools) -> Columns:
    """A name that is as near to several concepts is likely one more of their series."""
    found: Columns = {}
    shortfalls = ("foreign_share", "adds_rarity_missed_share", "drops_rarity_missed_share")
    for name in ("cosine", "best_cosine", "letters", "symbol_fit", *shortfalls):
        values = 1 - columns[name] if name in shortfalls else columns[name]
        rest = np.where(others, values[:, None], 0.25)
        found[f"lead_{name}"] = values - rest.max(axis=2)
        found[f"rest_{name}"] = rest.mean(axis=2)
    return found


def _place(vocabulary: Vocabulary, terms: Ints, others: Bools, cosines: Floats) -> Columns:
    """How the candidates stand to each other in the hierarchy, and whether their semantic types agree."""
    hierarchy, flat = vocabulary.ontology.hierarchy, terms.ravel()
    parents = hierarchy.parents.take(flat)
    below = hierarchy.ancestors.take(flat).holds(terms.repeat(CANDIDATES, axis=0)).reshape(others.shape)
    related = {
        "ancestor": below,
        "descendant": below.transpose(0, 2, 1),
        "sibling": _overlap(counted(parents.rows, parents.values, (len(flat), len(hierarchy.parents)))),
    }
    columns: Columns = {
        "placed": parents.lengths.reshape(terms.shape) > 0,
        "descendants": np.log(vocabulary.descendants[terms]),
    }
    for name, pairs in related.items():
        columns[f"{name}s_retrieved"] = np.log1p((pairs & others).sum(axis=2))
        nearest = ((pairs & others) * cosines[:, None]).max(axis=2)
        columns[f"best_{name}"] = np.where(nearest > 0, nearest - cosines, -0.5)
    types = vocabulary.types[flat]
    typed = (np.diff(types.indptr) > 0).reshape(terms.shape)
    votes = np.exp(5 * cosines)[:, None] * others * typed[:, None] * typed[..., None]
    columns["type_agrees"] = (votes * (2 * _overlap(types) - 1)).sum(axis=2) / votes.sum(axis=2).clip(1e-6)
    return columns


def _overlap(sets: sparse.csr_array) -> Bools:
    """For each text, which of its candidates' rows have a column in common."""
    cells = sets.tocoo()
    keys, places = np.unique(cells.row.astype(np.int64) // CANDIDATES << 32 | cells.col, return_inverse=True)
    own = counted(cells.row, places, (sets.shape[0], len(keys)))
    rows, columns = (own @ own.T).nonzero()
    shared = np.zeros((sets.shape[0], CANDIDATES), bool)
    shared[rows, columns % CANDIDATES] = True
    return shared.reshape(-1, CANDIDATES, CANDIDATES)
