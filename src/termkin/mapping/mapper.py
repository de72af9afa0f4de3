"""Texts to ontology terms."""

import logging
import math
import time
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.engine.found import Engine, spelled_out
from termkin.engine.known import Known
from termkin.engine.methods import Method
from termkin.engine.nearest_name import NearestName
from termkin.engine.ranked import Ranked
from termkin.errors import InputError
from termkin.formats.files import MAX_TEXT_LENGTH
from termkin.formats.mappings import MAPPING_SCHEMA, read_mappings
from termkin.formats.ontologies import load
from termkin.ontology import Ontology
from termkin.parallel import WORKERS, in_parallel
from termkin.ranking.candidates import CANDIDATES
from termkin.results import ANSWER_SCHEMA, MATCH_SCHEMA, Mappings

LEAST_CONFIDENCE = 0.05
_SECONDS_BETWEEN_REPORTS = 10
_SMALLEST_BATCH = 32

File = str | PathLike[str]


class Mapper:
    """Maps texts to the terms of one or more ontologies. Build it once, and call `map` often.

    :param ontology: An ontology, its file, address or name, or several of these with the preferred first.
    :param method: `default`, `fast`, or one that only measures similarity: `static`, `tfidf`, `levenshtein`.
    :param model: A folder from `termkin train`, a word-vector file, or a Hugging Face, ONNX or spaCy model.
    :param under: Answer only with these terms and their descendants.
    :param prefer: Id prefixes, such as `MONDO`, that win where several terms name the same thing.
    :param known: Files of earlier curated mappings and rejections.
    """

    def __init__(
        self,
        ontology: Ontology | File | Iterable[Ontology | File],
        *,
        method: str = "default",
        model: File | None = None,
        under: str | Iterable[str] = (),
        prefer: str | Iterable[str] = (),
        known: File | Iterable[File] = (),
        pooling: str | None = None,
        device: str = "cpu",
    ) -> None:
        self._method = Method.choose(method, model, pooling, device)
        ranker = self._method.ranker()
        self._is_ranked = ranker is not None
        decisions = [read_mappings(Path(file)) for file in _listed(known)]
        if decisions:
            self._needs_ranker("known mappings")
        parts = [part if isinstance(part, Ontology) else load(part) for part in _listed(ontology)]
        self.ontology = Ontology.merge(parts)
        roots = _listed(under)
        allowed = self.ontology.live & (self.ontology.under(roots) if roots else True)
        if roots and not allowed.any():
            raise InputError(f"there is no live term under {' or '.join(roots)}")
        preference = _preference(self.ontology, _listed(prefer))
        self._engine: Engine
        if ranker:
            earlier = Known(pl.concat([pl.DataFrame(schema=MAPPING_SCHEMA), *decisions]), self.ontology)
            self.ontology, self._engine = earlier.ontology, Ranked(ranker, earlier, allowed, preference)
        else:
            self._engine = NearestName(self._method.similarity(self.ontology), allowed, preference)

    def map(
        self,
        texts: str | Iterable[str | None],
        *,
        context: str | Iterable[str | None] | None = None,
        top: int = 1,
        min_confidence: float | None = None,
        min_score: float | None = None,
    ) -> Mappings:
        """An answer for every text, in order.

        :param context: A description for each text, which settles an ambiguous name.
        :param top: How many terms to list for each text, best first.
        :param min_confidence: Below this, none fits. 0.05 by default; 0 never abstains.
        :param min_score: The same for the methods that only measure similarity.
        """
        least = self._least(min_confidence, min_score)
        if not 1 <= top <= CANDIDATES:
            raise InputError(f"top must be from 1 to {CANDIDATES}, not {top}")
        asked = as_texts(texts).to_frame("text").with_columns(context=pl.lit(""))
        if context is not None:
            self._needs_ranker("context")
            if len(contexts := as_texts(context)) != len(asked):
                raise InputError(f"there are {len(asked):,} texts but {len(contexts):,} contexts")
            asked = asked.with_columns(context=contexts)
        unique = asked.unique(maintain_order=True).with_row_index("answer")
        answers, matches = [pl.DataFrame(schema=ANSWER_SCHEMA)], [pl.DataFrame(schema=MATCH_SCHEMA)]
        reported = time.monotonic()
        count = WORKERS * math.ceil(len(unique) / (WORKERS * self._engine.texts_at_once))
        batches = list(unique.iter_slices(max(_SMALLEST_BATCH, math.ceil(len(unique) / max(count, 1)))))
        results = in_parallel(
            lambda batch: self._engine.answer(batch["text"], batch["context"], top, least), batches
        )
        for found, batch in zip(results, batches, strict=True):
            answers.append(batch.select("text").hstack(found.answers))
            spelled = spelled_out(found.matches, self.ontology)
            matches.append(spelled.with_columns(pl.col("answer") + batch["answer"][0]))
            if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                logging.getLogger("termkin").info(
                    "Mapped %d of %d different texts", batch["answer"][-1] + 1, len(unique)
                )
                reported = time.monotonic()
        rows = asked.join(unique, on=["text", "context"], maintain_order="left")["answer"]
        return Mappings(
            rows,
            pl.concat(answers, rechunk=True),
            pl.concat(matches, rechunk=True),
            self.ontology.sources,
            str(self._method),
        )

    def _least(self, min_confidence: float | None, min_score: float | None) -> float:
        if min_confidence:
            self._needs_ranker("a minimum confidence (a minimum score is the option for it)")
        if min_score is not None and self._is_ranked:
            raise InputError(
                f"the method {self._method} decides by confidence; give a minimum confidence instead"
            )
        least = (
            (LEAST_CONFIDENCE if min_confidence is None else min_confidence)
            if self._is_ranked
            else min_score or 0
        )
        if not 0 <= least <= 1:
            raise InputError(f"a minimum must be from 0 to 1, not {least}")
        return least

    def _needs_ranker(self, feature: str) -> None:
        if not self._is_ranked:
            raise InputError(f"{self._method} only measures similarity, and cannot use {feature}")


def _listed(given: object) -> list[Any]:
    """One thing or several, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | Ontology) else [given]


def as_texts(given: str | Iterable[str | None]) -> pl.Series:
    if hasattr(given, "columns"):
        raise InputError("expected one column of texts, not a whole table")
    # pandas marks an empty cell with NaN, which becomes the text "nan" and so a missing value.
    values = (
        given
        if isinstance(given, pl.Series)
        else [None if one is None else str(one) for one in _listed(given)]
    )
    texts = pl.Series(values).cast(pl.String).fill_null("")
    if len(too_long := (texts.str.len_chars() > MAX_TEXT_LENGTH).arg_true()):
        raise InputError(f"text {too_long[0] + 1} is past the limit of {MAX_TEXT_LENGTH:,} characters")
    return texts


def _preference(ontology: Ontology, prefixes: list[str]) -> Ints:
    """Lowest for the most preferred terms: by prefix first, and then by the order of the ontologies."""
    ranks = len(prefixes) + ontology.terms["source"].to_numpy().astype(np.int64)
    for rank, prefix in reversed(list(enumerate(prefixes))):
        has_it = (
            ontology.terms["id"]
            .str.to_lowercase()
            .str.starts_with(f"{prefix.lower().rstrip(':')}:")
            .to_numpy()
        )
        if not has_it.any():
            raise InputError(f"{prefix}: no term has this prefix")
        ranks[has_it] = rank
    return ranks
