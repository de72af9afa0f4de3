"""Where in a hierarchy each word belongs: nearly every "... lipoma" lies under benign neoplasms."""

import numpy as np
from scipy import sparse

from termkin.arrays import Columns, Floats, Ints, Ragged, largest
from termkin.kinship.pool import Pool
from termkin.kinship.structure import cells, matrix

_MOST_WORDS = 16


class Topics:
    """Learned from the names of the `answers`, the classes of one ontology, and of their mates."""

    def __init__(self, pool: Pool, answers: Ints, mates: Ints) -> None:
        names, hierarchy, shape = (
            pool.index.names.by_term,
            pool.ontology.hierarchy,
            (len(pool), len(pool.lexicon.stems)),
        )
        stems = pool.lexicon.stems_of.take(pool.string_of[names.values])
        words = sparse.csr_array(
            (np.ones(len(stems.values), bool), (names.rows[stems.rows], stems.values)), shape
        )
        own = words[answers] + words[np.where(mates[answers] >= 0, mates[answers], answers)]
        self._uses: Floats = own.sum(axis=0).astype(np.float32)
        by_word = sparse.csr_array(own.T, dtype=np.float32)
        self._counts = {
            "under": sparse.csr_array(by_word @ matrix(hierarchy.ancestors)[answers]).sorted_indices(),
            "just_under": sparse.csr_array(by_word @ matrix(hierarchy.parents)[answers]).sorted_indices(),
        }
        self._prior = hierarchy.descendant_counts / len(answers)
        self._weights = np.log((len(answers) + 1) / (self._uses + 1)) * (self._uses > 0)
        labels = pool.lexicon.stems_of.take(pool.string_of[names.first(1).values])
        label_words = Ragged.from_pairs(names.first(1).rows[labels.rows], labels.values, len(pool))
        inherited = label_words.take(hierarchy.parents.values)
        self._words = {
            "words": Ragged(words.indptr, words.indices),
            "label_words": label_words,
            "parents_words": Ragged.from_pairs(
                hierarchy.parents.rows[inherited.rows], inherited.values, len(pool)
            ),
        }

    def columns(self, a: Ints, b: Ints) -> Columns:
        columns: Columns = {}
        for source, lists in self._words.items():
            words = lists.take(a).first(_MOST_WORDS)
            rows, uses, weights = words.rows, self._uses[words.values], self._weights[words.values]
            total = np.bincount(rows, weights, len(a)).clip(1e-6)
            for place, counts in self._counts.items():
                found = cells(counts, words.values, b[rows])
                shares = found / (uses + 1)
                columns[f"{source}_{place}"] = np.sqrt(np.bincount(rows, weights * shares, len(a)) / total)
                columns[f"best_of_{source}_{place}"] = largest(rows, shares, len(a))
                if place == "under":
                    prior = self._prior[b[rows]]
                    lift = np.log((found + prior) / (uses + 1) / prior)
                    columns[f"{source}_lift"] = np.bincount(rows, weights * lift, len(a)) / total
                    columns[f"best_of_{source}_lift"] = largest(rows, lift, len(a))
        return columns
