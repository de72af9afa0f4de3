"""Equivalent properties, by their names and by what their domains and ranges are mapped to."""

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints, Ragged, largest
from termkin.kinship.matrices import cells, matrix
from termkin.kinship.pool import Pool
from termkin.retrieval.search import search
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import normalise
from termkin.text.words import stemmed

_AUXILIARIES = ["has", "have", "is", "are", "was", "been", "a", "an", "the"]
_NEIGHBOURS = 10
# Log odds, set on the six pairs of the OAEI's Conference track that include cmt.
_BASE, _BY_COSINE, _IF_SAME, _IF_TURNED, _IF_SHORTENED = -9.5, 6.0, 2.5, -3.0, -1.0
_IF_SAME_ID = 10
_BY_END = {"domain": 2.2, "range": 1.2}
_UNSTATED, _RELATED, _APART = 0.4, 0.5, -1


def match_properties(pool: Pool, mates: Ints) -> pl.DataFrame:
    """Pairs `a`, `b` of one kind, with a `score` and `confidence`. `mates` gives each class's equivalent."""
    found = [
        pl.DataFrame(schema={"a": pl.Int64, "b": pl.Int64, "score": pl.Float64, "confidence": pl.Float64})
    ]
    for own in _names(pool).partition_by("kind"):
        ones, others = own.filter(pl.col("term") < pool.split), own.filter(pl.col("term") >= pool.split)
        if ones.is_empty() or others.is_empty():
            continue
        vectors = (Vectors.of(pool.index.encoder.encode(side["text"])) for side in (ones, others))
        places, cosines = search(next(vectors), next(vectors), _NEIGHBOURS)
        ones, others = ones[np.arange(len(ones)).repeat(places.shape[1])], others[places.ravel()]
        a, b = ones["term"].to_numpy(), others["term"].to_numpy()
        is_same = (ones["letters"] == others["letters"]).to_numpy()
        score = np.where(is_same, 1.0, cosines.ravel().astype(np.float64))
        odds = _BASE + _BY_COSINE * score + _IF_SAME * is_same
        odds += _IF_TURNED * (ones["is_turned"] != others["is_turned"]).to_numpy()
        odds += _IF_SHORTENED * (ones["is_shortened"] | others["is_shortened"]).to_numpy()
        ids = pool.ontology.terms["id"]
        odds += _IF_SAME_ID * (ids.gather(a) == ids.gather(b)).to_numpy() * is_same
        odds += sum(weight * _agreement(pool, mates, end, a, b) for end, weight in _BY_END.items())
        found.append(pl.DataFrame({"a": a, "b": b, "score": score, "confidence": 1 / (1 + np.exp(-odds))}))
    return pl.concat(found).group_by("a", "b", maintain_order=True).max()


def _names(pool: Pool) -> pl.DataFrame:
    """Each property's label, and that label without each word that its domain or range says anyway."""
    terms = pool.ontology.terms.with_columns(term=pl.int_range(pl.len())).drop_nulls("label")
    ends = pool.related(*_BY_END)
    terms = terms.filter((pl.col("kind") != "class") | pl.col("term").is_in(ends.values))
    words = terms.select("term", "kind", word=normalise(terms["label"]).str.split(" ")).explode("word")
    words = words.with_columns(word=stemmed(words["word"])).filter(~pl.col("word").is_in(_AUXILIARIES))
    implied = pl.DataFrame({"term": ends.rows, "end": ends.values}).join(
        words.select("word", end="term"), on="end"
    )
    words = words.filter(pl.col("kind") != "class").with_row_index()
    dropped = words.join(implied, on=["term", "word"], how="semi", maintain_order="left").select(
        "term", dropped="index"
    )
    shortened = words.join(dropped, on="term", maintain_order="left").filter(
        pl.col("index") != pl.col("dropped")
    )
    names = pl.concat([words, shortened], how="diagonal").group_by(
        "term", "kind", "dropped", maintain_order=True
    )
    text = pl.col("text")
    return names.agg(text=pl.col("word").str.join(" ")).with_columns(
        letters=text.str.replace_all(" ", ""),
        is_turned=text.str.contains(r"\b(of|by)$"),  # "Is member of" is the inverse of "has member".
        is_shortened=pl.col("dropped").is_not_null(),
    )


def _agreement(pool: Pool, mates: Ints, end: str, a: Ints, b: Ints) -> Floats:
    """1 where the two have equivalent domains, or ranges. Less where one is above the other, or unstated."""
    above = matrix(pool.ontology.hierarchy.ancestors)
    ends, in_line = pool.related(end), above + above.T

    def one_way(own: Ragged, others: Ragged) -> Floats:
        """A union agrees as well as its members do on average."""
        _, cell, other = own.cells.crossed(others)
        one = own.values[cell]
        values = np.full(len(cell), _APART, np.float32)
        for term, mate in ((one, mates[other]), (other, mates[one])):
            values[(mate >= 0) & (cells(in_line, term, mate) > 0)] = _RELATED
        values[mates[one] == other] = 1
        best = largest(cell, values, len(own.values), _APART)
        means: Floats = np.bincount(own.rows, best, len(own)) / own.lengths.clip(1)
        return means

    first, second = ends.take(a), ends.take(b)
    is_stated = (first.lengths > 0) & (second.lengths > 0)
    return np.where(is_stated, np.minimum(one_way(first, second), one_way(second, first)), _UNSTATED)
