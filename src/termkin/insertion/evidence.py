"""What speaks for and against each concept that a name might join."""

import numpy as np
from scipy import sparse

from termkin.arrays import Bools, Columns, Floats, Ints
from termkin.insertion.differences import Differences, lacking, most, total
from termkin.insertion.peers import Peers
from termkin.insertion.shortlist import Shortlist
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases, counted
from termkin.ontology import Scope
from termkin.ranking.features import SCOPES
from termkin.retrieval.vectors import Vectors

CANDIDATES = 10
_LONGEST_DEFINITION = 300


class Evidence:
    """Columns of texts by candidates, and of texts by peers, a batch of texts at a time.

    Held-out names differ from those of a real release. A column says which these are, so that a network can
    learn from both.
    """

    def __init__(self, asked: Phrases, vocabulary: Vocabulary, *, held_out: bool = False) -> None:
        self.asked, self.vocabulary, self._held_out = asked, vocabulary, held_out
        self.shortlist = Shortlist.find(asked, vocabulary, CANDIDATES)
        self.peers = Peers.among(asked)
        self._company = self.peers.company(asked, vocabulary, self.shortlist)

    def of_peers(self, rows: slice) -> Columns:
        return self.peers.describe(rows, self.asked, self.vocabulary, self.shortlist)

    def of_candidates(self, rows: slice) -> Columns:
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
            **_definitions(paired, vocabulary, terms),
            "mean_cosine": listed.mean_cosine,
            "any_precedents": np.log1p(listed.precedents),
            "names": np.log(vocabulary.by_term.lengths[terms]),
            "is_label": names == vocabulary.by_term.values[vocabulary.by_term.offsets[terms]],
            "is_loose": vocabulary.names.scope_of[names] > SCOPES[Scope.SYNONYM],
            "held_out": np.full(len(terms), self._held_out),
        }
        columns = {name: values.reshape(listed.terms.shape) for name, values in columns.items()}
        others = listed.valid[:, None] & ~np.eye(CANDIDATES, dtype=bool)
        columns |= _competition(columns, others) | _place(vocabulary, listed.terms, others, listed.cosine)
        return columns | {name: values[rows] for name, values in self._company.items()}


def clashes(columns: Columns) -> Bools:
    """Where two names differ in a number or unit, or in a letter, side, direction or negation.

    A change of words is no clash if the vocabulary has a precedent for it, as for "absent" and "aplasia of".
    """
    in_amount = (columns["both_numbered"] & ~columns["same_numbers"]) | columns["other_unit"]
    swaps = columns["adds_letter"] * columns["drops_letter"] + columns["adds_opposite"] > 0
    in_word = swaps | (columns["adds_negation"] != columns["drops_negation"])
    found: Bools = in_amount | (in_word & ~columns["same_letters"] & (columns["precedents"] == 0))
    return found


def _all_names(paired: Phrases, vocabulary: Vocabulary, terms: Ints, nearest: Differences) -> Columns:
    """A word matters less where some other name of the concept has it too, or does without it."""
    known, adds, drops = vocabulary.term_words[terms], nearest.adds, nearest.drops
    weights, counts = vocabulary.wording.weights, vocabulary.by_term.lengths[terms]
    foreign = lacking(paired.bags, known)
    is_foreign = np.isin(adds.rows << 32 | adds.values, foreign.rows << 32 | foreign.values)
    usual = known[drops.rows, drops.values] / counts[drops.rows] if len(drops.values) else np.zeros(0)
    added, dropped = nearest.unexplained[0] * is_foreign, nearest.unexplained[1] * usual
    return {
        "foreign_words": np.log1p(foreign.lengths),
        "foreign_share": foreign.lengths / np.diff(paired.bags.indptr).clip(1),
        "foreign_number": most(foreign, vocabulary.wording.is_number[foreign.values]),
        "foreign_weight": np.log1p(total(adds, added * weights[adds.values])),
        "foreign_rarity": most(adds, added * vocabulary.rarity[adds.values]),
        "core": most(drops, usual),
        "core_weight": np.log1p(total(drops, dropped * weights[drops.values])),
        "core_rarity": most(drops, dropped * vocabulary.rarity[drops.values]),
    }


def _definitions(paired: Phrases, vocabulary: Vocabulary, terms: Ints) -> Columns:
    different, places = np.unique(terms, return_inverse=True)
    stated = vocabulary.ontology.terms["definition"].gather(different)
    vectors = Vectors.of(
        vocabulary.wording.index.encoder.encode(stated.str.head(_LONGEST_DEFINITION).fill_null(""))
    )
    return {
        "defined": stated.is_not_null().to_numpy()[places],
        "definition": paired.vectors.paired_cosines(vectors[places]),
    }


def _competition(columns: Columns, others: Bools) -> Columns:
    """A name that is as near to several concepts is likely one more of their series."""
    found: Columns = {}
    shortfalls = ("foreign_share", "adds_rarity_missed_share", "drops_rarity_missed_share")
    for name in ("cosine", "letters", *shortfalls):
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
