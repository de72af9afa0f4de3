"""Where in a hierarchy each word belongs: nearly every "... lipoma" lies under benign neoplasms."""

import numpy as np

from termkin.arrays import Columns, Floats, Ints, largest
from termkin.kinship.matrices import Matrix, cells, followed, in_order, listed, matrix, with_mates
from termkin.kinship.pool import Pool

_MOST_WORDS = 16


class Topics:
    """Learned from the names of the `answers`, the classes of one ontology, and of their mates."""

    def __init__(self, pool: Pool, answers: Ints, mates: Ints) -> None:
        hierarchy = pool.ontology.hierarchy
        words = matrix(pool.stems(pool.names), len(pool.lexicon.stems))
        users = Matrix(with_mates(words, answers, mates).T)
        self._uses: Floats = users.sum(axis=1)
        self._counts = {
            "under": in_order(users @ matrix(hierarchy.ancestors)[answers]),
            "just_under": in_order(users @ matrix(hierarchy.parents)[answers]),
        }
        self._prior = hierarchy.descendant_counts / len(answers)
        self._weights = np.log((len(answers) + 1) / (self._uses + 1)) * (self._uses > 0)
        self._words = {
            "words": listed(words),
            "label_words": pool.label_stems,
            "parents_words": followed(hierarchy.parents, pool.label_stems),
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
