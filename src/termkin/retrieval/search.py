"""The nearest vectors of an index, by whichever means suits its size and the hardware."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Floats, Ints
from termkin.parallel import in_parallel, slices
from termkin.retrieval.approximate import Approximate
from termkin.retrieval.cluster import Remote
from termkin.retrieval.nearest import best_of, nearest
from termkin.retrieval.runs import Frames, resumable
from termkin.retrieval.stored import array_digest, stored_folder
from termkin.retrieval.vectors import Vectors

EXACT_UP_TO = 25_000
SHARD = 10_000_000  # About 4 GB, which is what a worker must hold.
_QUERIES_WORTH_A_BUILD = 3_000
_WORTH_STORING = 1_000_000
_AT_ONCE = 512
_CHUNK = 16_384

Hits = tuple[Ints, Floats]
_Question = tuple[Vectors, int, int]


def search(
    queries: Vectors,
    index: Vectors,
    k: int,
    allowed: Bools | None = None,
    *,
    device: str = "cpu",
    cluster: str | None = None,
) -> Hits:
    """`Search.nearest`, for an index that is searched once. A long search shows progress and can resume."""
    within = Search(index, allowed, queries=len(queries), device=device, cluster=cluster)
    if len(queries) <= _CHUNK or not len(within):
        return within.nearest(queries, k)

    def work(chunks: Sequence[slice]) -> Iterator[Frames]:
        for chunk in chunks:
            positions, cosines = within.nearest(queries[chunk], k)
            yield (pl.DataFrame({"positions": positions.astype(np.uint32), "cosines": cosines}),)

    positions = np.empty((len(queries), min(k, len(within))), np.int64)
    cosines, chunks = np.empty(positions.shape, np.float32), slices(len(queries), _CHUNK)
    given = array_digest(queries.codes, np.empty(0) if allowed is None else allowed)
    key = (given, index.fingerprint(np.arange(len(index))), k, device)
    for (found,), chunk in zip(resumable(work, chunks, key, "Searched for"), chunks, strict=True):
        positions[chunk], cosines[chunk] = (column.to_numpy() for column in found)
    return positions, cosines


class Search:
    """An index, ready to be searched from any thread.

    On a CPU a large one is searched approximately, and what that takes is kept in the cache. A GPU always
    searches exactly. A query's answer depends on neither its batch nor the cluster.

    :param allowed: Which of the vectors may be found.
    :param queries: How many there will be in all, if that is known. A few are not worth a build.
    """

    def __init__(
        self,
        vectors: Vectors,
        allowed: Bools | None = None,
        *,
        queries: int | None = None,
        device: str = "cpu",
        cluster: str | None = None,
    ) -> None:
        self._settings, self._cluster, self._end = (queries, device), cluster, len(vectors)
        self._at_once = _AT_ONCE if device == "cpu" else _CHUNK
        rows = np.arange(len(vectors)) if allowed is None else np.flatnonzero(allowed)
        self._positions: list[Ints] = np.array_split(rows, -(-len(rows) // SHARD)) if len(rows) else []
        self._shards = [self._shard(vectors, rows, place) for place, rows in enumerate(self._positions)]

    def __len__(self) -> int:
        return sum(map(len, self._positions))

    def extended(self, more: Vectors, positions: Ints | None = None) -> Self:
        """A search of `more` as well, without a rebuild. Their rising `positions` follow on by default."""
        wider = copy(self)
        if len(more):
            positions = self._end + np.arange(len(more)) if positions is None else positions
            wider._positions, wider._end = [*self._positions, positions], max(self._end, positions[-1] + 1)
            wider._shards = [*self._shards, wider._shard(more, np.arange(len(more)), len(self._shards))]
        return wider

    def nearest(self, queries: Vectors, k: int, surely: int | None = None) -> Hits:
        """For each query, the positions of its `k` nearest and their exact cosines. Earlier wins a tie.

        There are fewer columns if the index is smaller than `k`. An approximate search is quicker if only
        the first `surely` matter much.
        """
        k = min(k, len(self))
        positions, cosines = np.empty((len(queries), k), np.int64), np.zeros((len(queries), k), np.float32)
        if not positions.size:
            return positions, cosines
        # A text without content ties with every name, which would be slow to find out.
        positions[:] = np.sort(np.concatenate([own[:k] for own in self._positions]))[:k]
        asked = np.flatnonzero(queries.scales)
        batches = [asked[rows] for rows in slices(len(asked), self._at_once)]
        questions = [(queries[rows], k, k if surely is None else surely) for rows in batches]
        for rows, *answers in zip(batches, *(shard(questions) for shard in self._shards), strict=True):
            found = np.hstack([own[hits[0]] for own, hits in zip(self._positions, answers, strict=True)])
            scores = np.hstack([hits[1] for hits in answers])
            positions[rows], cosines[rows] = best_of(found, scores, k) if answers[1:] else (found, scores)
        return positions, cosines

    def _shard(
        self, vectors: Vectors, rows: Ints, place: int
    ) -> Callable[[Sequence[_Question]], Iterator[Hits]]:
        if self._cluster:
            make = partial(_finder, _part(vectors, rows), np.arange(len(rows)), *self._settings)
            return Remote(self._cluster, make, (place, len(self._positions))).map
        return partial(in_parallel, _finder(vectors, rows, *self._settings))


def _finder(vectors: Vectors, rows: Ints, expected: int | None, device: str) -> Callable[[_Question], Hits]:
    """What searches these rows. It answers with places in `rows`."""
    if device != "cpu":
        from termkin.retrieval.gpu import Gpu

        gpu = Gpu(_part(vectors, rows), device)
        return lambda question: gpu.nearest(*question[:2])

    def exactly(question: _Question) -> Hits:
        queries, k = question[0].widened(), question[1]
        places = np.arange(len(rows))
        return nearest(lambda tile: queries.cosines(vectors[rows[tile]]), len(queries), places, k)

    if len(rows) <= EXACT_UP_TO or (expected is not None and expected < _QUERIES_WORTH_A_BUILD):
        return exactly
    if expected is None or len(rows) > _WORTH_STORING:
        key = vectors.fingerprint(rows)
        folder = stored_folder(lambda into: Approximate.build(_part(vectors, rows)).save(into), "cells", key)
        index = Approximate.open(folder)
    else:
        index = Approximate.build(_part(vectors, rows))

    def approximately(question: _Question) -> Hits:
        queries, k, surely = question
        places = index.shortlist(queries, k, surely)
        return best_of(places, queries.cosines_among(vectors, rows[places]), k)

    return approximately


def _part(vectors: Vectors, rows: Ints) -> Vectors:
    """Without a copy, if they lie together."""
    return vectors[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else vectors[rows]
