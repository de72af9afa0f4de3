"""All that is learned about two ontologies before any pair is judged."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import polars as pl

from termkin.arrays import Columns, Floats, Ints, largest
from termkin.encoders.static import StaticEncoder
from termkin.kinship import lattice
from termkin.kinship.judge import Pairs
from termkin.kinship.pool import Pool
from termkin.kinship.structure import Structure
from termkin.kinship.swaps import Swaps
from termkin.kinship.wording import Wording
from termkin.ontology import Ontology
from termkin.retrieval.search import search

_CLASSES_EACH = 6
_NAMES_EACH = 3
_LEAST_COSINE = 0.35
_MARGIN = 0.2


class Pairing:
    """`anchors` gives each term its sure mate, or -1. `candidates` are the pairs that may be equivalent.

    :param given: Pairs `a`, `b` in the pool that must be candidates. Those marked `sure` are anchors.
    :param backgrounds: Further ontologies to learn synonyms from.
    :param matching: False saves the search for equivalents, where only parents are wanted.
    """

    def __init__(
        self,
        source: Ontology,
        target: Ontology,
        encoder: StaticEncoder,
        given: pl.DataFrame | None = None,
        *,
        backgrounds: Sequence[Ontology] = (),
        matching: bool = True,
        device: str = "cpu",
        cluster: str | None = None,
    ) -> None:
        self._search = partial(search, device=device, cluster=cluster)
        self._backgrounds = backgrounds
        self.pool = pool = Pool(source, target, encoder)
        self.structure = Structure(pool)
        self.anchors = lattice.lexical_anchors(pool)
        found = [lattice.lexical_pairs(pool), *([self._retrieved()] if matching else [])]
        if given is not None:
            given = given.filter(pool.is_named[given["a"].to_numpy()] & pool.is_named[given["b"].to_numpy()])
            found.append(given.select("a", "b"))
            sure = given.filter("sure").unique().filter(pl.col("a").is_unique(), pl.col("b").is_unique())
            stated = lattice.mates(len(pool), sure["a"].to_numpy(), sure["b"].to_numpy())
            is_overruled = (stated >= 0) | (stated[self.anchors] >= 0) & (self.anchors >= 0)
            self.anchors = np.where(is_overruled, stated, self.anchors)
        found.append(self.structure.pairs(self.anchors))
        pairs = pl.concat(found, how="vertical_relaxed").unique().sort("a", "b")
        self.candidates = Pairs.of(pairs["a"].to_numpy(), pairs["b"].to_numpy())

    @cached_property
    def wording(self) -> Wording:
        return Wording(
            self.pool,
            Swaps.learn(self.pool, self.anchors, self.candidates.a, self.candidates.b, self._backgrounds),
        )

    def describe(self, a: Ints, b: Ints) -> Columns:
        anchors = self.anchors
        taken = {
            f"taken_{side}": (anchors[own] >= 0) & (anchors[own] != other)
            for side, own, other in (("a", a, b), ("b", b, a))
        }
        return self.wording.columns(a, b) | taken | {"anchor": anchors[a] == b}

    def nearest_classes(self, subjects: Ints, count: int) -> tuple[Ints, Floats]:
        """For classes of one ontology, the nearest of the other's, and their cosines."""
        others = self.pool.sides[int(subjects[0] < self.pool.split)]
        places, cosines = self._search(self.pool.centres[subjects], self.pool.centres[others], count)
        return others[places], cosines

    def _retrieved(self) -> pl.DataFrame:
        """Whole classes are searched for in both directions, and single names from the side with fewer."""
        pool, terms = self.pool, self.pool.index.names.term_of
        hits: list[tuple[Ints, Ints, Floats]] = [
            (side, *self.nearest_classes(side, _CLASSES_EACH)) for side in pool.sides
        ]
        # One name in many can be the only good one, but an anchor has found its match.
        fewer, more = sorted((pool.names.take(side).values for side in pool.sides), key=len)
        fewer, is_anchored = fewer[self.anchors[terms[fewer]] < 0], self.anchors >= 0
        has_synonyms = len(fewer) + len(more) > pool.is_named.sum() - is_anchored.sum() / 2
        if len(fewer) and has_synonyms:
            queries, index = (pool.index.vectors[pool.string_of[rows]] for rows in (fewer, more))
            places, nearness = self._search(queries, index, _NAMES_EACH)
            hits.append((terms[fewer], terms[more[places]], nearness))
        ones = np.concatenate([subjects.repeat(found.shape[1]) for subjects, found, _ in hits])
        others = np.concatenate([found.ravel() for _, found, _ in hits])
        cosine = np.concatenate([cosines.ravel() for _, _, cosines in hits])
        best = largest(np.concatenate([ones, others]), np.tile(cosine, 2), len(pool))
        kept = cosine >= np.maximum(_LEAST_COSINE, best[ones] - _MARGIN)
        return pl.DataFrame({"a": np.minimum(ones, others)[kept], "b": np.maximum(ones, others)[kept]})
