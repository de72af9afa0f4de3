"""The ranker's network, written once for NumPy (answering) and torch (training)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Columns, Floats, Ints, marked
from termkin.parallel import slices
from termkin.ranking.features import Features
from termkin.ranking.queries import Queries
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.vectors import Vectors

_WORD_WIDTH = 16
_WIDTH = 96
_BAGS = 5
_CANDIDATES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Lists:
    """Each text's candidates, as the network reads them. Word numbers are rows of a separate table."""

    pairs: Floats
    valid: Bools
    below: Bools
    text_words: Ints
    text_weights: Floats
    text_found: Floats
    name_words: Ints
    name_weights: Floats
    name_found: Floats

    @classmethod
    def of(
        cls, queries: Queries, index: StaticIndex, features: Features, valid: Bools, columns: list[str]
    ) -> tuple[Self, pl.Series, Floats]:
        """The lists, with their words and those words' vectors."""
        matches = features.matches
        words = np.ascontiguousarray(matches.words)
        is_used = marked(len(index.words), words.ravel().clip(0))
        used = np.flatnonzero(is_used)
        lists = cls(
            stacked(features.columns, columns, valid.shape),
            valid,
            features.below,
            queries.text_words.clip(0),
            _scaled(queries.text_weights),
            np.ascontiguousarray(matches.of_either),
            len(queries.words) + (np.cumsum(is_used) - 1).take(words, mode="clip"),
            np.ascontiguousarray(_scaled(index.word_lengths[matches.words] * (matches.words >= 0))),
            np.ascontiguousarray(matches.of_name),
        )
        vectors = map(Vectors.units, (queries.word_vectors, index.word_vectors[used]))
        return lists, pl.concat([queries.words, index.words[used]]), np.concatenate(list(vectors))

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(**{name: array[rows] for name, array in vars(self).items()})


def stacked(columns: Columns, names: list[str], shape: tuple[int, ...]) -> Floats:
    table = np.zeros((len(names), *shape), np.float32)
    for row, name in zip(table, names, strict=True):
        row[:] = columns.get(name, 0)
    return np.ascontiguousarray(np.moveaxis(table, 0, -1))


def _scaled(weights: Floats) -> Floats:
    lengths = np.linalg.norm(weights, axis=-1, keepdims=True).clip(1e-6)
    return np.asarray(weights / lengths, np.float32)


def layer_sizes(features: int, word_width: int) -> dict[str, tuple[int, int]]:
    return {
        "word": (word_width, _WORD_WIDTH),
        "pair": (features + _BAGS * _WORD_WIDTH, _WIDTH),
        "first": (_WIDTH, 1),
        "own": (_WIDTH + 4, _WIDTH),
        "leaders": (_WIDTH, _WIDTH),
        "second": (_WIDTH, 1),
        "none": (_WIDTH, 1),
    }


def forward(xp: ModuleType, weights: Mapping[str, Any], lists: Any, words: Any) -> Any:
    """Logits for the candidates followed by "none of these".

    `words` is the output of the "word" layer. With it the network learns which words are harmless to drop
    ("unspecified") or to add ("disease"), and which are not ("hereditary").
    """
    return _logits(xp, weights, lists, _bags(xp, lists, words))


def _bags(xp: ModuleType, lists: Any, words: Any) -> Any:
    """Sums of words: those dropped, the text's, those that the name and the label add, and the label's."""
    text, names = words[lists.text_words], words[lists.name_words]
    dropped = ((lists.text_weights[:, None] * (1 - lists.text_found)) @ text)[:, :, None]
    bags = [
        dropped,
        xp.broadcast_to((lists.text_weights[:, None] @ text)[:, None], dropped.shape),
        ((lists.name_weights * (1 - lists.name_found))[..., None, :] @ names)[:, :, :, 0],
        lists.name_weights[:, :, 1:] @ names[:, :, 1],
    ]
    return xp.concatenate(bags, axis=2)


def _logits(xp: ModuleType, weights: Mapping[str, Any], lists: Any, bags: Any) -> Any:
    def layer(name: str, values: Any) -> Any:
        return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def shares(logits: Any) -> Any:
        odds = xp.exp(logits - xp.amax(logits, axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    hidden = layer("pair", xp.concatenate([lists.pairs, bags.reshape(*bags.shape[:2], -1)], axis=2)).clip(0)
    first = xp.where(lists.valid[..., None], layer("first", hidden), -1e4)
    # A second look, knowing how strong a candidate's descendants, its ancestors and the leaders are.
    share = shares(first)
    kin = [lists.below @ share, lists.below.swapaxes(1, 2) @ share]
    standing = xp.concatenate([hidden, share, xp.log(share + 1e-4) / 4, *kin], axis=2)
    hidden = (layer("own", standing) + layer("leaders", share.swapaxes(1, 2) @ hidden)).clip(0)
    second = first + layer("second", hidden)
    none = layer("none", share.swapaxes(1, 2) @ hidden) + share.swapaxes(1, 2) @ second
    return xp.concatenate([second, none], axis=1)[..., 0]


def predict(members: Sequence[Mapping[str, Floats]], lists: Lists, word_vectors: Floats) -> Floats:
    """The members' mean probability for each candidate, and for none.

    NumPy multiplies stacked matrices one text at a time, so no text's result depends on another's.
    """
    inputs = replace(lists, pairs=np.asarray(lists.pairs, np.float32), below=lists.below.astype(np.float32))
    layers = [
        np.concatenate([weights[f"word.{part}"] for weights in members], -1) for part in ("weight", "bias")
    ]
    words, parts = projected(word_vectors, layers[0]) + layers[1], []
    for rows in slices(len(inputs.valid), 1 + _CANDIDATES_AT_ONCE // inputs.valid.shape[1]):
        some = inputs[rows]
        bags = np.split(_bags(np, some, words), len(members), axis=3)
        logits = [_logits(np, weights, some, own) for weights, own in zip(members, bags, strict=True)]
        parts.append(softmax(np.stack(logits)).mean(axis=0))
    return np.concatenate(parts)


def projected(vectors: Floats, matrix: Floats) -> Floats:
    """A matrix product in which a row's rounding does not depend on the number of rows."""
    product: Floats = (np.ascontiguousarray(vectors)[:, None] @ np.ascontiguousarray(matrix))[:, 0]
    return product


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares
