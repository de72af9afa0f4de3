"""Equivalent properties, by their names and by what their domains and ranges are mapped to."""

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints, largest
from termkin.kinship.pool import Pool
from termkin.kinship.structure import cells, matrix
from termkin.retrieval.search import search
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import normalise

_AUXILIARIES = r"\b(has|have|is|are|was|been|an?|the)\b"
_NEIGHBOURS = 10
# Log odds, set on the six pairs of the OAEI's Conference track that include cmt.
_BASE, _BY_COSINE, _IF_SAME, _IF_TURNED, _BY_END = -8.5, 6.0, 2.0, -3.0, {"domain": 2.0, "range": 1.2}
_UNSTATED, _RELATED, _APART = 0.4, 0.4, -1


def match_properties(pool: Pool, mates: Ints) -> pl.DataFrame:
    """Pairs `a`, `b` of one kind, with a `score` and `confidence`. `mates` gives each class's equivalent."""
    terms = pool.ontology.terms.with_row_index("term").filter(
        pl.col("kind") != "class", pl.col("label").is_not_null()
    )
    core = normalise(terms["label"]).str.replace_all(_AUXILIARIES, "")
    terms = terms.with_columns(
        pl.col("term").cast(pl.Int64), core=core, letters=core.str.replace_all(" ", "")
    )
    terms = terms.with_columns(is_turned=core.str.contains(r"\b(of|by)\s*$"))
    found = [
        pl.DataFrame(schema={"a": pl.Int64, "b": pl.Int64, "score": pl.Float64, "confidence": pl.Float64})
    ]
    for own in terms.partition_by("kind"):
        ones, others = own.filter(pl.col("term") < pool.split), own.filter(pl.col("term") >= pool.split)
        if ones.is_empty() or others.is_empty():
            continue
        places, cosines = search(
            *(Vectors.of(pool.index.encoder.encode(side["core"])) for side in (ones, others)), _NEIGHBOURS
        )
        ones, others = ones[np.arange(len(ones)).repeat(places.shape[1])], others[places.ravel()]
        a, b = ones["term"].to_numpy(), others["term"].to_numpy()
        is_same = (ones["letters"] == others["letters"]).to_numpy()
        score = np.where(is_same, 1.0, cosines.ravel().astype(np.float64))
        # "Is member of" is the inverse of "has member".
        odds = (
            _BASE
            + _BY_COSINE * score
            + _IF_SAME * is_same
            + _IF_TURNED * (ones["is_turned"] != others["is_turned"]).to_numpy()
        )
        odds += sum(weight * _agreement(pool, mates, end, a, b) for end, weight in _BY_END.items())
        found.append(pl.DataFrame({"a": a, "b": b, "score": score, "confidence": 1 / (1 + np.exp(-odds))}))
    return pl.concat(found)


def _agreement(pool: Pool, mates: Ints, end: str, a: Ints, b: Ints) -> Floats:
    """1 where the two have equivalent domains, or ranges. Less where one is above the other, or unstated."""
    ends, above = pool.related(end), matrix(pool.ontology.hierarchy.ancestors)
    pair, one, other = ends.take(a).crossed(ends.take(b))
    values = np.full(len(pair), _APART, np.float32)
    for own, mate in ((one, mates[other]), (other, mates[one])):
        values[(mate >= 0) & (cells(above, own, mate) > 0)] = _RELATED
    values[mates[one] == other] = 1
    return np.where(np.bincount(pair, minlength=len(a)) > 0, largest(pair, values, len(a), _APART), _UNSTATED)
