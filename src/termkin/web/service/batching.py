"""Mapping the texts of many clients at once."""

import threading
from dataclasses import dataclass, field

from termkin.mapping.mapper import Mapper
from termkin.results import Answer

_FEW = 50  # Requests of up to this many texts never wait behind a larger one.


@dataclass(frozen=True)
class Settings:
    """The mapper and the arguments of its `map`, which the texts of one batch share."""

    mapper: Mapper
    top: int
    min_confidence: float | None = None
    min_score: float | None = None


@dataclass
class _Batch:
    texts: list[str] = field(default_factory=list)
    contexts: list[str] = field(default_factory=list)
    answers: list[Answer] | None = None


class Batcher:
    """Requests that arrive while a batch is being mapped form the next one, so none waits on a timer.

    A call costs far more than one more text, and an answer does not depend on its batch.
    """

    def __init__(self) -> None:
        self._open: dict[tuple[Settings, bool, bool], _Batch] = {}
        self._joining = threading.Lock()
        self._lanes = {False: threading.Lock(), True: threading.Lock()}

    def map(self, texts: list[str], contexts: list[str], settings: Settings) -> list[Answer]:
        """`contexts` has one for each text, or is empty."""
        is_large = len(texts) > _FEW
        key = settings, is_large, bool(contexts)
        with self._joining:
            batch = self._open.setdefault(key, _Batch())
            start = len(batch.texts)
            batch.texts += texts
            batch.contexts += contexts
        with self._lanes[is_large]:
            if batch.answers is None:
                with self._joining:
                    if self._open.get(key) is batch:
                        del self._open[key]
                mappings = settings.mapper.map(
                    batch.texts,
                    context=batch.contexts or None,
                    top=settings.top,
                    min_confidence=settings.min_confidence,
                    min_score=settings.min_score,
                )
                batch.answers = list(mappings)
        return batch.answers[start : start + len(texts)]
