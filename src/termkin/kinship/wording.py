"""What the names of two classes say about them. A column that ends in `_a` has a twin that ends in `_b`."""

import numpy as np

from termkin.arrays import Bools, Columns, Floats, Ints, Ragged, among, largest
from termkin.encoders.static import sum_rows
from termkin.kinship.matrices import followed, listed, matrix
from termkin.kinship.pool import Pool
from termkin.kinship.swaps import Swaps
from termkin.retrieval.vectors import cosines_at

EXPLAINING = ["closest", "equal", "equal_labels", "best_place_a", "best_place_b"]
"""What a reason is made from. A `best_place` times `PLACES` is where the best name is among its class's."""
PLACES = 16
_MOST_STEMS = 14


class Wording:
    def __init__(self, pool: Pool, swaps: Swaps) -> None:
        self._pool, self._swaps = pool, swaps
        names, lexicon = pool.names, pool.lexicon
        self._own_stems = _keys(listed(matrix(pool.stems(names), len(lexicon.stems))))
        self._stems_above = _keys(followed(pool.partonomy.parents, pool.label_stems))
        users = np.bincount(self._own_stems & 0xFFFFFFFF, minlength=len(lexicon.stems)).clip(1)
        self._rarity = (1 - np.log(users) / np.log(pool.is_named.sum() + 1)).astype(np.float32)
        # How many classes of its own ontology each name stands for.
        keys = pool.bag_of[names.values] + (names.rows >= pool.split).astype(np.uint64)
        _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
        self._meanings = np.ones(len(pool.bag_of), np.float32)
        self._meanings[names.values] = counts[places]
        self._word_vectors = lexicon.vectors.units() * lexicon.weights[:, None]

    def columns(self, a: Ints, b: Ints) -> Columns:
        pool, count = self._pool, len(a)
        of_a, of_b = pool.names.take(a), pool.names.take(b)
        pair, cell_a, cell_b = of_a.cells.crossed(of_b.cells)
        x, y = of_a.values[cell_a], of_b.values[cell_b]
        strings = pool.string_of[x], pool.string_of[y]
        cosine = cosines_at(pool.index.vectors, *strings)
        swap = pool.bag_of[x] - pool.bag_of[y]
        equal = (swap == 0) | (pool.lexicon.letters[strings[0]] == pool.lexicon.letters[strings[1]])
        harmless, is_short = (
            self._swaps.harmless(swap),
            pool.lexicon.is_short[strings[0]] | pool.lexicon.is_short[strings[1]],
        )
        loose, trimmed = (flags[x].astype(np.int8) + flags[y] for flags in (pool.is_loose, pool.is_trimmed))
        is_label = {"a": (of_a.places == 0)[cell_a], "b": (of_b.places == 0)[cell_b]}
        labels = np.flatnonzero(is_label["a"] & is_label["b"])
        doubt = 0.08 * loose + 0.04 * trimmed + 0.1 * (is_short & ~(is_label["a"] | is_label["b"]))
        fit = (
            np.where(equal, 1.2, cosine + 0.3 * harmless)
            - doubt
            + 0.01 * is_label["a"]
            + 0.01 * is_label["b"]
        )
        top = np.flatnonzero(fit == np.maximum.reduceat(fit, labels)[pair])
        best = top[np.searchsorted(pair[top], np.arange(count))]

        def most(values: Floats | Bools) -> Floats:
            found: Floats = np.maximum.reduceat(values, labels)
            return found

        firm = equal & (loose == 0) & (trimmed == 0)
        columns: Columns = {
            "closest": most(cosine),
            "centres": cosines_at(pool.centres, a, b),
            "definitions": cosines_at(pool.definitions, a, b),
            "equal_names": np.log1p(np.bincount(pair, equal & ~is_short)),
            "equal": most(equal),
            "equal_firmly": most(firm),
            "equal_in_full": most(firm & ~is_short),
            "equal_as_written": most(firm & (strings[0] == strings[1])),
            "equal_labels": equal[labels],
            "harmless": most(harmless),
            "best_is_loose": loose[best],
            "best_is_trimmed": trimmed[best],
            "best_is_short": is_short[best],
        }
        for side, lists, cells, names, own, other, sign in (
            ("a", of_a, cell_a, x, a, b, swap),
            ("b", of_b, cell_b, y, b, a, -swap),
        ):
            each = largest(cells, cosine, len(lists.values))
            kind = self._swaps.kind[sign]
            columns |= {
                f"best_place_{side}": lists.places[cells[best]] / PLACES,
                f"names_{side}": np.log(lists.lengths),
                f"label_found_{side}": each[lists.offsets[:-1]],
                f"label_equal_{side}": most(equal & is_label[side]),
                f"names_found_{side}": np.bincount(lists.rows, each) / lists.lengths,
                f"meanings_{side}": np.log(self._meanings[names[best]]),
                f"defined_{side}": pool.definitions.scales[own] > 0,
                f"definition_{side}": cosines_at(pool.definitions, own, other, pool.centres),
                f"kind_of_{side}": np.log1p(most(kind)),
                f"label_kind_of_{side}": np.log1p(kind[labels]),
            }
        of_best = self._words(a, b, x[best], y[best])
        others = np.flatnonzero(best != labels)
        of_others = self._words(a[others], b[others], x[labels[others]], y[labels[others]])
        for name, values in (of_best | {"cosine": cosine[best]}).items():
            columns[f"best_{name}"], columns[f"label_{name}"] = values, values.copy()
            columns[f"label_{name}"][others] = cosine[labels[others]] if name == "cosine" else of_others[name]
        return columns

    def _words(self, a: Ints, b: Ints, x: Ints, y: Ints) -> Columns:
        """How the stems that only one of two names has are accounted for."""
        from rapidfuzz import fuzz, process

        pool, lexicon, count = self._pool, self._pool.lexicon, len(a)
        strings = [pool.string_of[rows] for rows in (x, y)]
        stems = [lexicon.stems_of.take(each).first(_MOST_STEMS) for each in strings]
        shared = [among(own.rows << 32 | own.values, _keys(other)) for own, other in (stems, stems[::-1])]
        only = [each.where(~common) for each, common in zip(stems, shared, strict=True)]
        pair, *cells = only[0].cells.crossed(only[1].cells)
        one, other = (lists.values[cell] for lists, cell in zip(only, cells, strict=True))
        alike = np.maximum(
            lexicon.likeness(one, other), self._swaps.harmless(lexicon.keys[one] - lexicon.keys[other])
        )
        rests = [sum_rows(self._word_vectors, lists) for lists in only]
        lengths = np.sqrt(np.prod([np.einsum("ij,ij->i", rest, rest) for rest in rests], axis=0))
        swap = pool.bag_of[x] - pool.bag_of[y]
        lasts = [each.values[each.offsets[1:] - 1] for each in stems]
        spelled = [pool.index.names.strings.gather(each).str.head(100).to_list() for each in strings]
        columns: Columns = {
            "rests": np.where(swap == 0, 1, np.einsum("ij,ij->i", *rests) / lengths.clip(1e-6)),
            "same": np.log1p(self._swaps.same[swap]),
            "other": np.log1p(self._swaps.other[swap]),
            "opposed": np.bincount(pair, lexicon.senses.opposed(one, other), count) > 0,
            "rarest_shared": largest(stems[0].rows, self._rarity[stems[0].values] * shared[0], count),
            "shared": np.log1p(np.bincount(stems[0].rows, shared[0], count)),
            "same_last": lasts[0] == lasts[1],
            "spelling": process.cpdist(*spelled, scorer=fuzz.ratio) / 100,
        }
        for side, letter, partner in ((0, "a", b), (1, "b", a)):
            rows, words = only[side].rows, only[side].values
            initials = np.zeros(count, np.uint64)
            np.add.at(initials, only[1 - side].rows, lexicon.initials[only[1 - side].values])
            missed = 1 - largest(cells[side], alike, len(words))
            needed = missed * (1 - self._swaps.harmless(lexicon.keys[words]))
            weights, in_partner = lexicon.weights[words] * missed, partner[rows] << 32 | words
            unnamed = weights * ~among(in_partner, self._own_stems)
            whole = np.bincount(stems[side].rows, lexicon.weights[stems[side].values], count)
            summed = {
                "lacking": np.ones(len(words)),
                "missed": weights,
                "needed": needed * self._rarity[words],
                "unnamed": unnamed,
                "unplaced": unnamed * ~among(in_partner, self._stems_above),
                "symbols": lexicon.is_symbol[words] * missed,
                "sides": lexicon.senses.has_opposite[words],
                "negations": lexicon.senses.negates[words],
                "acronyms": (lexicon.as_initials[words] == initials[rows]) & (initials[rows] != 0),
            }
            columns |= {
                f"{name}_{letter}": np.log1p(np.bincount(rows, values, count))
                for name, values in summed.items()
            }
            columns |= {
                f"within_{letter}": only[side].lengths == 0,
                f"missed_share_{letter}": np.bincount(rows, weights, count) / whole.clip(1e-6),
                f"worst_{letter}": largest(rows, needed, count),
                f"last_shared_{letter}": shared[side][stems[side].offsets[1:] - 1],
            }
        return columns


def _keys(lists: Ragged) -> Ints:
    """Each value with its row, sorted."""
    return np.sort(lists.rows << 32 | lists.values)
