"""Texts to ontology terms."""

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints
from termkin.engine.found import FOUND_SCHEMA, Found, spelled_out
from termkin.engine.known import Known
from termkin.engine.methods import Method
from termkin.errors import InputError
from termkin.formats.files import MAX_TEXT_LENGTH, File
from termkin.formats.mappings import MAPPING_SCHEMA, read_mappings
from termkin.formats.ontologies import load
from termkin.mapping.answering import Batch, answerers
from termkin.ontology import Ontology
from termkin.parallel import WORKERS, slices
from termkin.ranking.retrieving import CANDIDATES
from termkin.results import ANSWER_SCHEMA, Mappings
from termkin.retrieval.runs import Frames, resumable
from termkin.retrieval.stored import array_digest

LEAST_CONFIDENCE = 0.05
_SMALLEST_BATCH = 32
_BATCH = 640
_SHORT_RUNS_BATCH = 224  # A little slower, in much less memory.
_WORTH_RESUMING = 8 * _BATCH


class Mapper:
    """Maps texts to the terms of one or more ontologies. Build it once, and call `map` often.

    :param ontology: An ontology, its file, address or name, or several of these with the preferred first.
    :param method: `default`, `fast`, or one that only measures similarity: `static`, `tfidf`, `levenshtein`.
    :param model: A folder from `termkin train`, a word-vector file, or a Hugging Face, ONNX or spaCy model.
    :param under: Answer only with these terms and their descendants.
    :param prefer: Id prefixes, such as `MONDO`, that win where several terms name the same thing.
    :param known: Files of earlier curated mappings and rejections.
    :param device: Where the search runs, and an outside model: `cpu`, or a GPU such as `cuda`.
    :param cluster: The address of a Dask scheduler. The ontology and the texts are sent to its workers.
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
        cluster: str | None = None,
    ) -> None:
        self._method = Method.choose(method, model, pooling, device)
        decisions = [read_mappings(Path(file)) for file in listed(known)]
        if decisions:
            self._needs_ranker("known mappings")
        parts = [part if isinstance(part, Ontology) else load(part) for part in listed(ontology)]
        merged = Ontology.merge(parts)
        self.allowed = _under(merged, merged.live, listed(under))
        self._preference = _preference(merged, listed(prefer))
        self._known = Known(pl.concat([pl.DataFrame(schema=MAPPING_SCHEMA), *decisions]), merged)
        self.ontology = self._known.ontology
        self._answerers = answerers(self._method, self._known, self._preference, cluster)
        self._answer = self._answerers(self.allowed)

    def within(self, ids: str | Iterable[str]) -> Self:
        """A mapper that answers only with these terms and their descendants. It shares this one's index."""
        narrower = copy(self)
        narrower.allowed = _under(self.ontology, self.allowed, listed(ids))
        narrower._answer = self._answerers(narrower.allowed)
        return narrower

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
        least = minimum(
            str(self._method), self._method.is_ranked, min_confidence, min_score, LEAST_CONFIDENCE
        )
        check_top(top)
        given = as_texts(texts)
        contexts = pl.Series([""]).new_from_index(0, len(given))
        if context is not None:
            self._needs_ranker("context")
            if len(contexts := as_texts(context)) != len(given):
                raise InputError(f"there are {len(given):,} texts but {len(contexts):,} contexts")
        asked = pl.DataFrame({"text": given, "context": contexts})
        rows = pl.Series("answer", np.zeros(len(asked), np.uint32))
        if len(asked) > 1:
            every, asked = asked, asked.unique(maintain_order=True)
            numbered = asked.with_row_index("answer")
            rows = every.join(numbered, on=["text", "context"], maintain_order="left")["answer"]
        found = self._found(asked, top, least)
        return Mappings(
            rows,
            found.answers,
            spelled_out(found.matches, self.ontology),
            self.ontology.sources,
            str(self._method),
        )

    def _found(self, asked: pl.DataFrame, top: int, least: float) -> Found:
        if asked.is_empty():
            return Found(pl.DataFrame(schema=ANSWER_SCHEMA), pl.DataFrame(schema=FOUND_SCHEMA))
        # In alphabetical order, the texts of a batch share words, segments and candidates.
        order = asked["text"].arg_sort().to_numpy()
        texts, contexts = asked[order]

        def work(chunks: Sequence[slice]) -> Iterator[Frames]:
            batches = [Batch(texts[rows], contexts[rows], top, least) for rows in chunks]
            for found, rows in zip(self._answer(batches), chunks, strict=True):
                own = pl.Series("answer", order[rows][found.matches["answer"].to_numpy()])
                yield found.answers, found.matches.with_columns(own)

        size, key = _BATCH, None
        if len(asked) > _WORTH_RESUMING:
            arrays = array_digest(asked.hash_rows().to_numpy(), self.allowed, self._preference)
            key = (
                arrays,
                self.ontology.fingerprint,
                self._known.fingerprint,
                self._method.fingerprint,
                top,
                least,
            )
        else:
            count = WORKERS * math.ceil(len(asked) / (WORKERS * _SHORT_RUNS_BATCH))
            size = max(_SMALLEST_BATCH, math.ceil(len(asked) / count))
        parts = resumable(work, slices(len(asked), size), key, "Mapped")
        answers, matches = (pl.concat(frames, rechunk=True) for frames in zip(*parts, strict=True))
        answers = asked.select("text").hstack(answers[np.argsort(order)])
        return Found(answers, matches.sort("answer", maintain_order=True))

    def _needs_ranker(self, feature: str) -> None:
        if not self._method.is_ranked:
            raise InputError(f"{self._method} only measures similarity, and cannot use {feature}")


def minimum(
    method: str, is_ranked: bool, min_confidence: float | None, min_score: float | None, default: float
) -> float:
    """The least confidence, or for a method that only measures similarity the least score."""
    if min_confidence and not is_ranked:
        raise InputError(f"{method} only measures similarity; give a minimum score, not a minimum confidence")
    if min_score is not None and is_ranked:
        raise InputError(f"the method {method} decides by confidence; give a minimum confidence instead")
    least = (default if min_confidence is None else min_confidence) if is_ranked else min_score or 0
    check_minimum(least)
    return least


def check_minimum(least: float | None) -> None:
    if least is not None and not 0 <= least <= 1:
        raise InputError(f"a minimum confidence or score must be from 0 to 1, not {least:g}")


def check_top(top: int) -> None:
    if not 1 <= top <= CANDIDATES:
        raise InputError(f"top must be from 1 to {CANDIDATES}, not {top}")


def listed(given: object) -> list[Any]:
    """One thing or several, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | Ontology) else [given]


def as_texts(given: str | Iterable[str | None]) -> pl.Series:
    if hasattr(given, "columns"):
        raise InputError("expected one column of texts, not a whole table")
    # pandas marks an empty cell with NaN, which becomes the text "nan" and so a missing value.
    values = (
        given
        if isinstance(given, pl.Series)
        else [None if one is None else str(one) for one in listed(given)]
    )
    texts = pl.Series(values).cast(pl.String).fill_null("")
    if len(too_long := (texts.str.len_chars() > MAX_TEXT_LENGTH).arg_true()):
        raise InputError(f"text {too_long[0] + 1} is past the limit of {MAX_TEXT_LENGTH:,} characters")
    return texts


def _under(ontology: Ontology, allowed: Bools, roots: list[str]) -> Bools:
    if roots and not (allowed := allowed & ontology.under(roots)).any():
        raise InputError(f"there is no live term under {' or '.join(roots)}")
    return allowed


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
