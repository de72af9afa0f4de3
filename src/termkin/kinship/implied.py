"""Whether a subject's words imply a class's. A "leiomyoma" is a "benign neoplasm", since the others are."""

import numpy as np
from scipy import sparse

from termkin.arrays import Columns, Floats, Ints, Ragged, largest, places_within
from termkin.kinship.matrices import (
    Matrix,
    cells,
    few,
    followed,
    in_order,
    linking,
    listed,
    matrix,
    overlap,
    with_mates,
)
from termkin.kinship.pool import Pool

_NAMES_EACH = 3
_MOST_WORDS = 10
_MOST_NAMESAKES = 50
_START_OF_DEFINITION = 120  # In letters. This is where a definition says what kind of thing it is about.
_LEAST_SHARE = 0.1
_SHARPNESS = 4  # A sum of such powers stands in for a maximum, which a product of matrices cannot take.


class Implied:
    """A class's lineage is the words of its names and of its ancestors' names.

    :param lookalikes: For each subject, weights on the `answers` that resemble it.
    """

    def __init__(self, pool: Pool, subjects: Ints, answers: Ints, lookalikes: Matrix, mates: Ints) -> None:
        self._pool, self._lookalikes = pool, lookalikes
        hierarchy, width = pool.ontology.hierarchy, len(pool.lexicon.stems)
        self._names = pool.firm_names.first(_NAMES_EACH)
        self._words = words = matrix(pool.stems(self._names), width).maximum(matrix(pool.label_stems, width))
        self._lineages = in_order((matrix(hierarchy.ancestors) @ words).sign())
        self._inherited = in_order((matrix(hierarchy.parents) @ self._lineages).sign())
        self._weights = 1 - np.log1p(self._lineages[answers].sum(axis=0)) / np.log(len(answers) + 2)
        is_asked = sparse.diags_array(words[subjects].sum(axis=0).clip(max=1))

        def following(classes: Ints) -> Matrix:
            """Of the classes with a word, the share with another in their lineage."""
            classes = classes[hierarchy.parents.lengths[classes] > 0]
            own = with_mates(words, classes, mates)
            own = own @ is_asked @ sparse.diags_array(1 / (own.sum(axis=0) + 1))
            shares = Matrix(own.T) @ self._lineages[classes]
            return Matrix(shares * (shares >= _LEAST_SHARE))

        self._follows = in_order(following(pool.sides[0]).maximum(following(pool.sides[1])))
        self._sharpened = self._follows.power(_SHARPNESS)
        starts = pool.ontology.terms["definition"].gather(subjects).str.head(_START_OF_DEFINITION)
        stems = pool.lexicon.known_stems(starts)
        self._defined = matrix(Ragged.from_pairs(subjects[stems.rows], stems.values, len(pool)), width)

    def mentioned(self, subjects: Ints, answers: Ints) -> Matrix:
        """For each subject, the answers whose labels have no word but those of its names and definition."""
        count, width = self._words.shape
        said = self._words[subjects].maximum(self._defined[subjects])
        labels = matrix(self._pool.label_stems, width)
        # Looking a label up by its rarest word alone keeps the product small.
        words = listed(labels[answers])
        is_rarest = places_within(words.rows, -labels.sum(axis=0)[words.values]) == 0
        by_rarest = Ragged.from_pairs(words.values[is_rarest], answers[words.rows[is_rarest]], width)
        rows, b = (said @ few(matrix(by_rarest, count), _MOST_NAMESAKES)).nonzero()
        is_whole = overlap(said, rows, labels, b) == listed(labels).lengths[b]
        return linking(subjects[rows[is_whole]], b[is_whole], count)

    def columns(self, a: Ints, b: Ints) -> Columns:
        """For `b`'s label, for its name that is least in doubt, and for its parents' labels."""
        pool, names = self._pool, self._names.take(b)
        stems = pool.lexicon.stems_of.take(pool.string_of[names.values])
        of_names = self._phrases(a[names.rows], b[names.rows], stems)
        of_parents = self._phrases(a, b, followed(pool.ontology.hierarchy.parents.take(b), pool.label_stems))
        is_best = places_within(names.rows, -of_names["doubt"]) == 0
        columns = {f"parents_{name}": of_parents[name] for name in ("doubt", "told", "worst_doubt")}
        for name, values in of_names.items():
            columns[f"label_{name}"], columns[f"best_{name}"] = values[names.offsets[:-1]], values[is_best]
        return columns

    def _phrases(self, a: Ints, b: Ints, phrases: Ragged) -> Columns:
        """How well each subject bears out a phrase that describes `b`.

        A word is said if the subject's lineage has it, and fresh if the lineages of `b`'s parents do not.
        """
        lexicon, count, words = self._pool.lexicon, len(a), phrases.first(_MOST_WORDS)
        weights = self._weights[words.values]
        is_fresh = cells(self._inherited, b[words.rows], words.values) == 0
        is_said = cells(self._lineages, a[words.rows], words.values) > 0
        total = np.bincount(words.rows, weights, count)
        fresh = np.bincount(words.rows, weights * is_fresh, count)
        said = largest(words.rows, weights * is_said, count)

        # Each unsaid word is in doubt, unless there are other grounds for it.
        words, weights, is_fresh = words.where(~is_said), weights[~is_said], is_fresh[~is_said]
        own = self._pool.label_stems.take(a).first(_MOST_WORDS)
        _, cell, own_cell = words.cells.crossed(own.cells)
        twos, places = np.unique(
            own.values[own_cell].astype(np.int64) << 32 | words.values[cell], return_inverse=True
        )
        ones, others = twos >> 32, twos & 0xFFFFFFFF
        alike = np.maximum(lexicon.likeness(ones, others), lexicon.ends_with(ones, others))
        subjects, rows = np.unique(a, return_inverse=True)
        at = rows[words.rows], words.values
        grounds: dict[str, Floats] = {
            "alike": largest(cell, alike[places], len(weights)),
            "implied": cells(self._words[subjects] @ self._sharpened, *at).clip(max=1) ** (1 / _SHARPNESS),
            "near": cells(self._lookalikes[subjects] @ self._lineages, *at),
            "defined": cells(self._defined[subjects], *at),
        }
        doubts = 1 - np.max(list(grounds.values()), axis=0)
        doubt = np.bincount(words.rows, weights * doubts, count)

        # The other way round: which of the subject's own words the phrase accounts for.
        links = np.maximum(alike, cells(self._follows, ones, others))[places] * np.sqrt(weights[cell])
        covered = np.maximum(
            largest(own_cell, links, len(own.values)), cells(self._lineages, b[own.rows], own.values)
        )
        needs = self._weights[own.values]
        coverage = np.bincount(own.rows, needs * covered, count) / np.bincount(own.rows, needs, count).clip(
            1e-3
        )
        columns: Columns = {
            f"doubt_if_{name}": np.log1p(np.bincount(words.rows, weights * (1 - values), count))
            for name, values in grounds.items()
        }
        return columns | {
            "unsaid": np.log1p(np.bincount(words.rows, weights, count)),
            "doubt": np.log1p(doubt),
            "worst_doubt": largest(words.rows, doubts * np.sqrt(weights), count),
            "fresh_doubt": np.bincount(words.rows, weights * doubts * is_fresh, count) / fresh.clip(1e-3),
            "told": np.log1p(total - doubt),
            "rarest_told": np.maximum(said, largest(words.rows, weights * (1 - doubts), count)),
            "covered": coverage,
            "worst_uncovered": largest(own.rows, needs * (1 - covered), count),
        }
