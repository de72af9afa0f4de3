"""Work on the workers of a Dask cluster."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any, Generic, TypeVar

from termkin._version import __version__
from termkin.errors import InputError, TermkinError, needs_extra
from termkin.parallel import keep_to_this_thread

_SECONDS_TO_CONNECT = 10
_SECONDS_TO_NOTICE = 1  # For the scheduler to drop a dead worker from its list.
_WAITING_A_THREAD = 3
_LOSSES_IN_A_ROW = 3

_In = TypeVar("_In")
_Out = TypeVar("_Out")

log = logging.getLogger("termkin")


class Remote(Generic[_In, _Out]):
    """A function that is costly to make. `make` travels to each worker once, and is called there once.

    With a `share` of (i, n), only the i-th of every n workers gets it.
    """

    def __init__(
        self, address: str, make: Callable[[], Callable[[_In], _Out]], share: tuple[int, int] = (0, 1)
    ) -> None:
        self._address, self._client, self._share = address, connect(address), share
        self._function, self._lock = _Function(make, __version__), Lock()
        self._placed: tuple[Any, list[str] | None] | None = None

    def map(self, batches: Sequence[_In]) -> Iterator[_Out]:
        """The results in order. The workers start at once, and what one dies with is done again."""
        running = deque[Any]()
        with suppress(CancelledError, OSError):  # Met again, and dealt with, when the results are asked for.
            self._topped_up(running, batches, 0)
        return self._results(batches, running)

    def _results(self, batches: Sequence[_In], running: deque[Any]) -> Iterator[_Out]:
        from distributed import KilledWorker

        done = losses = 0
        while done < len(batches):
            try:
                result = self._topped_up(running, batches, done)[0].result()
            except (CancelledError, KilledWorker, OSError) as error:
                if (losses := losses + 1) > _LOSSES_IN_A_ROW or self._client.status != "running":
                    raise TermkinError(
                        f"{self._address}: the cluster keeps losing the work. Its workers may lack memory or "
                        f"termkin, or its scheduler may have stopped ({type(error).__name__})"
                    ) from error
                running.clear()
                self._placed = None
                time.sleep(_SECONDS_TO_NOTICE)
                continue
            running.popleft()
            done, losses = done + 1, 0
            yield result

    def _topped_up(self, running: deque[Any], batches: Sequence[_In], done: int) -> deque[Any]:
        function, workers = self._place()
        waiting = _WAITING_A_THREAD * max(1, sum(self._client.nthreads().values()))
        for batch in batches[done + len(running) : done + waiting]:
            # Dask would search a bare tuple for tasks.
            running.append(self._client.submit(_run, function, _Held(batch), workers=workers, pure=False))
        return running

    def _place(self) -> tuple[Any, list[str] | None]:
        with self._lock:
            if self._placed is None:
                if not self._client.nthreads():
                    log.info("Waiting for a worker to join %s", self._address)
                    self._client.wait_for_workers(1)
                everyone, (place, count) = sorted(self._client.nthreads()), self._share
                workers = everyone[place % len(everyone) :: count] if count > 1 else None
                copies = self._client.scatter(self._function, workers, broadcast=True, hash=False)
                self._placed = copies, workers
            return self._placed


@cache
def connect(address: str) -> Any:
    with needs_extra("cluster"):
        from distributed import Client

    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error


class _Held:
    def __init__(self, batch: Any) -> None:
        self.batch = batch


class _Function:
    def __init__(self, make: Callable[[], Callable[[Any], Any]], version: str) -> None:
        self._make, self._version, self._lock = make, version, Lock()
        self._made: Callable[[Any], Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Function, (self._make, self._version)

    def made(self) -> Callable[[Any], Any]:
        if self._version != __version__:
            raise InputError(f"a worker has termkin {__version__}, and this is {self._version}")
        with self._lock:
            self._made = self._made or self._make()
            return self._made


def _run(function: _Function, held: _Held) -> Any:
    made = function.made()
    with keep_to_this_thread():
        return made(held.batch)
