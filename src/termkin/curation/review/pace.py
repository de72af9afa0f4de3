"""Work in the background stands aside while a reviewer waits for an answer."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from termkin.parallel import slices

_AFTERWARDS = 0.06  # The page is being drawn, and may have more to ask.
_LONGEST_PAUSE = 0.5  # So that the work gets done, however busy the reviewers are.


class Pace:
    def __init__(self) -> None:
        self._requests, self._quiet_from = list[None](), 0.0

    @contextmanager
    def urgent(self) -> Iterator[None]:
        self._requests.append(None)  # Unlike adding to a number, this is safe from any thread.
        try:
            yield
        finally:
            self._quiet_from = time.monotonic() + _AFTERWARDS
            self._requests.pop()

    def give_way(self) -> None:
        """Call this between the steps of long work, and not while holding a lock that a request needs."""
        deadline = time.monotonic() + _LONGEST_PAUSE
        while (now := time.monotonic()) < deadline and (self._requests or now < self._quiet_from):
            time.sleep(0.01)

    def slices(self, count: int, size: int) -> Iterator[slice]:
        for part in slices(count, size):
            self.give_way()
            yield part
