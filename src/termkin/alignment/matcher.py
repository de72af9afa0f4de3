"""The possible mappings between two of the ontologies, each with its confidence and its reason."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from termkin.alignment import background
from termkin.alignment.properties import match_properties
from termkin.kinship.equivalents import find_equivalents, likely_mates
from termkin.kinship.judge import Aligner, Pairs
from termkin.kinship.pairing import Pairing
from termkin.kinship.parents import find_parents
from termkin.kinship.wording import PLACES
from termkin.ontology import Ontology, Scope
from termkin.results import Relation

PROPOSAL_SCHEMA = pl.Schema(
    {
        "a": pl.Int64(),
        "b": pl.Int64(),
        "relation": pl.String(),
        "merit": pl.Float64(),
        "confidence": pl.Float64(),
        "either": pl.Float64(),
        "score": pl.Float64(),
        "matched_name": pl.String(),
        "matched_scope": pl.String(),
        "reason": pl.String(),
    }
)
# What each kind of outside evidence adds to a pair's log odds, and what it is called.
_EVIDENCE = {"the same id": 20, "a cross-reference": 4, "the background has them as one": 4}


class Matcher:
    """It takes and gives positions among all the ontologies, where these two begin at `starts`.

    :param known: Pairs `a`, `b` that are known to be equivalent.
    """

    def __init__(
        self,
        sides: Sequence[Ontology],
        starts: Sequence[int],
        aligner: Aligner,
        backgrounds: Sequence[Ontology],
        known: pl.DataFrame,
        self_training: bool,
        device: str,
        cluster: str | None,
    ) -> None:
        source, target, mediated = background.through(backgrounds, *sides)
        self._aligner = aligner
        self.terms = np.concatenate(
            [start + np.arange(len(side)) for start, side in zip(starts, sides, strict=True)]
        )
        found = background.same_ids(*sides), background.cross_references(*sides), mediated
        self._evidence = pl.concat(
            pairs.select("a", pl.col("b") + len(source), evidence=pl.lit(name), bonus=bonus)
            for pairs, (name, bonus) in zip(found, _EVIDENCE.items(), strict=True)
        ).unique(["a", "b"], keep="first", maintain_order=True)
        self._known = self._own(known)
        given = [
            self._known.with_columns(sure=True),
            self._evidence.select("a", "b", sure=pl.col("bonus") > 10),
        ]
        self._pairing = Pairing(
            source,
            target,
            aligner.encoder,
            pl.concat(given),
            self_training=self_training,
            backgrounds=backgrounds,
            device=device,
            cluster=cluster,
        )

    def equivalents(self, extra: pl.DataFrame | None = None) -> pl.DataFrame:
        """Of classes and of properties. `extra` pairs are judged too, and have no say about the others."""
        pool = self._pairing.pool
        bonuses = pl.concat([self._known.with_columns(bonus=20), self._evidence.drop("evidence")])
        bonuses = bonuses.unique(["a", "b"], keep="first")
        bonus = Pairs.from_frame(bonuses).plus({"bonus": bonuses["bonus"].to_numpy()})
        found = find_equivalents(self._pairing, self._aligner, self._pairs(extra), bonus)
        by_name = (
            pl.when(pl.col("equal_labels") > 0)
            .then(pl.lit("the same label"))
            .when(pl.col("equal") > 0)
            .then(pl.lit("a shared name"))
            .otherwise(pl.lit("similar names"))
        )
        found = found.join(self._evidence, on=["a", "b"], how="left", maintain_order="left")
        relatives = (
            pl.when(pl.col(f"shared_{kin}") > 0).then(pl.lit(f"matching {kin}"))
            for kin in ("parents", "children")
        )
        found = found.with_columns(
            reason=pl.concat_str("evidence", by_name, *relatives, separator=", ", ignore_nulls=True)
        )
        mates = likely_mates(len(pool), Pairs.from_frame(found), found["merit"].to_numpy())
        properties = match_properties(pool, mates)
        properties = properties.with_columns(
            merit="confidence",
            either="confidence",
            matched_name=pool.ontology.terms["label"].gather(properties["b"]),
            matched_scope=pl.lit(Scope.LABEL.value),
            reason=pl.lit("name, domain and range"),
        )
        return self._proposals(
            pl.concat([self._named(found), properties], how="diagonal_relaxed"), Relation.EXACT
        )

    def parents(
        self, side: int, settled: pl.DataFrame, equivalences: pl.DataFrame, extra: pl.DataFrame | None = None
    ) -> pl.DataFrame:
        """For that side's classes that are in no `settled` pair. Those of side 1 come back as children."""
        pool, equal = self._pairing.pool, Pairs.from_frame(self._own(equivalences))
        subjects = np.setdiff1d(pool.sides[side], self._own(settled)["ab"[side]])
        if not len(subjects):
            return pl.DataFrame(schema=PROPOSAL_SCHEMA)
        mates = likely_mates(len(pool), equal, np.ones(len(equal)))
        found = find_parents(self._pairing, self._aligner, subjects, mates, self._pairs(extra))
        found = found.with_columns(
            reason=pl.when(pl.col("mate_of_parent") > 0)
            .then(pl.lit("the equivalent of the parent"))
            .when(pl.col("over_siblings") > 0.5)
            .then(pl.lit("the parent of the siblings' equivalents"))
            .otherwise(pl.lit("a parent by its names and its other children"))
        )
        if side:
            found = found.with_columns(a="b", b="a", best_place_b="best_place_a")
        return self._proposals(self._named(found), Relation.NARROWER if side else Relation.BROADER)

    def _own(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Those between classes of these two ontologies, as positions in their pool."""
        places = pl.col("a", "b").replace_strict(
            self.terms, np.arange(len(self.terms)), default=None, return_dtype=pl.Int64
        )
        return pairs.select(places).drop_nulls().unique(maintain_order=True)

    def _pairs(self, extra: pl.DataFrame | None) -> Pairs | None:
        if extra is None:
            return None
        own, is_named = Pairs.from_frame(self._own(extra).sort("a", "b")), self._pairing.pool.is_named
        return own[is_named[own.a] & is_named[own.b]]

    def _named(self, found: pl.DataFrame) -> pl.DataFrame:
        pool = self._pairing.pool
        places = (
            pool.names.offsets[found["b"].to_numpy()]
            + (found["best_place_b"] * PLACES).cast(pl.Int64).to_numpy()
        )
        names = pool.ontology.names[pool.names.values[places]]
        return found.with_columns(
            score=pl.col("closest").clip(0, 1),
            matched_name=names["text"],
            matched_scope=names["scope"].cast(pl.String),
        )

    def _proposals(self, found: pl.DataFrame, relation: Relation) -> pl.DataFrame:
        ends = {end: self.terms[found[end].to_numpy()] for end in ("a", "b")}
        found = found.with_columns(**ends, relation=pl.lit(relation.value))
        return pl.concat([pl.DataFrame(schema=PROPOSAL_SCHEMA), found], how="diagonal_relaxed").select(
            *PROPOSAL_SCHEMA
        )
