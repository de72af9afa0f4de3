"""Answering by raw similarity alone, which gives a score but neither relation nor confidence."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints
from termkin.encoders.cross import CrossEncoder
from termkin.engine.found import BLANK, Found, as_matches
from termkin.engine.second_stage import rescored
from termkin.results import Status
from termkin.retrieval.similarity import Similarity
from termkin.text.cues import is_missing

# A term can have dozens of names, all close to the text.
_STRINGS_A_TERM = 20
_FEWEST_STRINGS = 200
_NEAREST = "the most similar name"


class NearestName:
    def __init__(
        self, similarity: Similarity, second: CrossEncoder | None, preference: Ints, allowed: Bools
    ) -> None:
        self._similarity, self._second, self._preference = similarity, second, preference
        self._allowed, self._find = allowed, similarity.finder(allowed)

    def answer(self, texts: pl.Series, contexts: pl.Series, top: int, least: float) -> Found:
        """Ties go to the preferred ontology, then to a label over a synonym, then to the earlier term."""
        names = self._similarity.names
        k = max(_FEWEST_STRINGS, top * _STRINGS_A_TERM)
        strings, scores = self._find(texts, k)
        rows = names.by_string.take(strings.ravel())
        terms = names.term_of[rows.values]
        hits = pl.DataFrame(
            {
                "answer": rows.rows // strings.shape[1],
                "name": rows.values,
                "term": terms,
                "score": scores.ravel()[rows.rows].astype(np.float64).round(5),
                "preference": self._preference[terms],
                "scope": names.scope_of[rows.values],
            }
        )
        place = pl.int_range(pl.len()).over("answer")
        is_blank = is_missing(texts).to_numpy()
        matches = (
            hits.filter(self._allowed[terms], pl.col("score") > 0, ~is_blank[hits["answer"]])
            .sort("answer", -pl.col("score"), "preference", "scope", "name")
            .unique(["answer", "term"], keep="first", maintain_order=True)
        )
        if self._second:
            matches = rescored(matches, texts, names.ontology.names["text"], self._second, top)
        matches = matches.filter(place < top, pl.col("score") >= least).with_columns(chosen=place == 0)
        answered = np.bincount(matches["answer"], minlength=len(texts)) > 0
        answers = {
            "status": np.where(answered, Status.REVIEW.value, Status.NONE.value),
            "reason": np.select([answered, is_blank], [_NEAREST, BLANK], "no name is similar enough"),
        }
        return Found(pl.DataFrame(answers), as_matches(matches))
