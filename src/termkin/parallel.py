"""Batches side by side. The array libraries release the interpreter's lock, so threads are enough."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock, local
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

# Each worker holds a batch in memory, and past this many they mostly wait for the lock.
WORKERS = min(os.cpu_count() or 1, 4)
THREADS_A_WORKER = (os.cpu_count() or 1) // WORKERS

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_thread = local()
_limit_lock = Lock()
_limits: list[Any] = []


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@contextmanager
def keep_to_this_thread() -> Iterator[None]:
    """For a thread of someone else's pool, which has shared out the cores already."""
    _thread.is_worker = True
    try:
        yield
    finally:
        _thread.is_worker = False


@contextmanager
def shared_cores() -> Iterator[None]:
    """Keep matrix products to a worker's share of the cores. It is global, so the last out lifts it."""
    with _limit_lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=THREADS_A_WORKER))
    try:
        yield
    finally:
        with _limit_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def in_parallel(work: Callable[[_In], _Out], batches: Sequence[_In]) -> Iterator[_Out]:
    """The results in order. Meanwhile the cores are shared out, so that matrix products do not fight."""
    if len(batches) < 2 or getattr(_thread, "is_worker", False):
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(WORKERS, initializer=setattr, initargs=(_thread, "is_worker", True))
    try:
        with shared_cores():
            yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
