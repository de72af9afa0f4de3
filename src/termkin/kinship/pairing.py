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
    :param self_training: Let the learned swaps of words bear on equivalents, as they always do on parents.
    :param backgrounds: Further ontologies to learn swaps from.
    :param matching: False saves the search for equivalents, where only parents are wanted.
    """

    def __init__(
        self,
        source: Ontology,
        target: Ontology,
        encoder: StaticEncoder,
        given: pl.DataFrame | None = None,
        *,
        self_training: bool = False,
        backgrounds: Sequence[Ontology] = (),
        matching: bool = True,
        device: str = "cpu",
        cluster: str | None = None,
    ) -> None:
        self._search = partial(search, device=device, cluster=cluster)
        self._self_training, self._backgrounds = self_training, backgrounds
        self.pool = pool = Pool(source, target, encoder)
        self.structure = Structure(pool)
        self.anchors = lattice.lexical_anchors(pool)
        found = [lattice.lexical_pairs(pool), *([self._retrieved()] if matching else [])]
        if given is not None:
            given = given.filter(pool.is_named[given["a"].to_numpy()] & pool.is_named[given["b"].to_numpy()])
            found.append(given.select("a", "b"))
            sure = given.filter("sure").unique().filter(pl.col("a").is_unique(), pl.col("b").is_unique())
            stated = lattice.mates(len(pool), Pairs.from_frame(sure))
            is_overruled = (stated >= 0) | (stated[self.anchors] >= 0) & (self.anchors >= 0)
            self.anchors = np.where(is_overruled, stated, self.anchors)
        found.append(self.structure.pairs(self.anchors))
        self.candidates = Pairs.from_frame(pl.concat(found, how="vertical_relaxed").unique().sort("a", "b"))

    @cached_property
    def trained_wording(self) -> Wording:
        return Wording(self.pool, Swaps.learn(self.pool, self.anchors, self.candidates, self._backgrounds))

    @cached_property
    def _wording(self) -> Wording:
        return self.trained_wording if self._self_training else Wording(self.pool, Swaps.none())

    def described(self, pairs: Pairs | None = None) -> Pairs:
        """The pairs, by default the candidates, with what their names and the anchors say of equivalence."""
        wording, anchors = self._wording, self.anchors

        def columns(a: Ints, b: Ints) -> Columns:
            return wording.columns(a, b) | {
                "taken_a": (anchors[a] >= 0) & (anchors[a] != b),
                "taken_b": (anchors[b] >= 0) & (anchors[b] != a),
                "anchor": anchors[a] == b,
            }

        return (self.candidates if pairs is None else pairs).described(columns)

    def nearest_classes(self, subjects: Ints, others: Ints, count: int) -> tuple[Ints, Floats]:
        """For each subject, the nearest of the others, and their cosines."""
        places, cosines = self._search(self.pool.centres[subjects], self.pool.centres[others], count)
        return others[places], cosines

    def _retrieved(self) -> pl.DataFrame:
        """Whole classes are searched for in both directions, and single names from the side with fewer."""
        pool, terms = self.pool, self.pool.index.names.term_of
        hits: list[tuple[Ints, Ints, Floats]] = [
            (side, *self.nearest_classes(side, pool.other_side(side), _CLASSES_EACH)) for side in pool.sides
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
