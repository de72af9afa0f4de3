"""Where batches of texts are answered: on this machine's threads, or on the workers of a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from termkin.arrays import Bools, Ints
from termkin.engine.found import Engine, Found
from termkin.engine.known import Known
from termkin.engine.methods import Method
from termkin.engine.nearest_name import NearestName
from termkin.engine.ranked import Ranked
from termkin.parallel import in_parallel, shared_cores
from termkin.retrieval.cluster import Remote
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.search import SHARD


@dataclass(frozen=True)
class Batch:
    texts: pl.Series
    contexts: pl.Series
    top: int
    least: float


Answerer = Callable[[Sequence[Batch]], Iterator[Found]]


def answerers(
    method: Method, known: Known, preference: Ints, cluster: str | None
) -> Callable[[Bools], Answerer]:
    """For any allowed terms, what answers batches in order. All share one index.

    A cluster's workers each get the whole ontology and some of the texts. If that is too large for a worker,
    they each search a shard of its index instead, and the ranking is done here.
    """
    if cluster and len(known.ontology.names) <= SHARD:
        make = partial(_on_worker, method.portable(), known, preference)
        return lambda allowed: Remote(cluster, partial(make, allowed)).map
    engines = _engines(method, known, preference, cluster)
    return lambda allowed: partial(in_parallel, partial(_answer, engines(allowed)))


def _on_worker(method: Method, known: Known, preference: Ints, allowed: Bools) -> Callable[[Batch], Found]:
    return partial(_answer, _engines(method.here(), known, preference, None)(allowed))


def _answer(engine: Engine, batch: Batch) -> Found:
    with shared_cores():  # Even for a lone batch: its products are too small to share out.
        return engine.answer(batch.texts, batch.contexts, batch.top, batch.least)


def _engines(
    method: Method, known: Known, preference: Ints, cluster: str | None
) -> Callable[[Bools], Engine]:
    if ranker := method.ranker():
        index = StaticIndex(known.ontology, ranker.encoder, method.device, cluster)
        return partial(Ranked, ranker, index, known, preference)
    return partial(NearestName, method.similarity(known.ontology, cluster), method.second_stage(), preference)
