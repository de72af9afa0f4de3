"""The review that a server has open, and the work that goes on behind the page."""

import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Self

from termkin.curation.review import Review
from termkin.curation.review.opening import SUFFIX, OtherFileError
from termkin.errors import InputError, TermkinError
from termkin.parallel import keep_to_this_thread

log = logging.getLogger("termkin")

_SECONDS_IDLE = 2


class Desk:
    """`opener` takes what `Review` does, less the mapper. A dropped file's database goes into `folder`."""

    def __init__(self, opener: Callable[..., Review], folder: Path) -> None:
        self._opener, self._folder, self._opening = opener, folder, Lock()
        self._wake, self._stop = Event(), Event()
        self._worker = Thread(target=self._improve, daemon=True)
        self.opened: Review | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self.wake()
        if self.opened:
            self._worker.join()
            self.opened.close()

    @property
    def review(self) -> Review:
        if self.opened is None:
            raise InputError("no file is open; reload the page")
        return self.opened

    def open(self, source: Path, **options: object) -> None:
        with self._opening:
            if self.opened:
                raise InputError(f"{self.opened.name} is open already; reload the page")
            self.opened = self._opener(source, **options)
            self._worker.start()
        log.info("Decisions are saved in %s", self.opened.path)

    def open_dropped(self, source: Path, **options: object) -> None:
        """The same file again goes on where it was left, and another of the same name starts anew."""
        for number in count(1):
            name = f"{source.name}{f'.{number}' * (number > 1)}{SUFFIX}"
            with suppress(OtherFileError):
                self.open(source, **options | {"path": self._folder / name})
                break

    def wake(self) -> None:
        self._wake.set()

    def _improve(self) -> None:
        with keep_to_this_thread():
            while not self._stop.is_set():
                self._wake.clear()
                try:
                    is_busy = self.review.search_ahead() or self.review.learn()
                except TermkinError as error:
                    log.warning("warning: %s", error)
                    is_busy = False
                if not is_busy:
                    self._wake.wait(_SECONDS_IDLE)
