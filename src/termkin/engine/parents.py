"""The likeliest parents, in an ontology, of concepts that it does not have."""

import numpy as np
import polars as pl

from termkin.arrays import places_within
from termkin.kinship.judge import Aligner
from termkin.kinship.pairing import Pairing
from termkin.kinship.parents import find_parents
from termkin.ontology import Ontology


def suggest_parents(concepts: Ontology, target: Ontology, top: int) -> pl.DataFrame:
    """Each `subject`'s `top` likeliest parents as `term`, with the `confidence` that each is above it."""
    aligner = Aligner.open()
    pairing = Pairing(concepts, target, aligner.encoder, matching=False)
    if not all(map(len, pairing.pool.sides)):
        return pl.DataFrame(schema={"subject": pl.Int64, "term": pl.Int64, "confidence": pl.Float64})
    found = find_parents(pairing, aligner, pairing.pool.sides[0], np.full(len(pairing.pool), -1))
    found = found.filter(places_within(found["a"].to_numpy(), found["merit"].to_numpy()) < top)
    return found.sort("a", -pl.col("merit"), "b").select(
        subject="a", term=pl.col("b") - len(concepts), confidence="confidence"
    )
