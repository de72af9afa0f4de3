"""Batches side by side. The array libraries release the interpreter's lock, so threads are enough."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import local
from typing import TypeVar

from threadpoolctl import threadpool_limits

# Each worker holds a batch in memory, and past this many they mostly wait for the lock.
WORKERS = min(os.cpu_count() or 1, 4)
THREADS_A_WORKER = (os.cpu_count() or 1) // WORKERS

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_thread = local()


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


def in_parallel(work: Callable[[_In], _Out], batches: Sequence[_In]) -> Iterator[_Out]:
    """The results in order. Meanwhile the cores are shared out, so that matrix products do not fight."""
    if len(batches) < 2 or getattr(_thread, "is_worker", False):
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(WORKERS, initializer=setattr, initargs=(_thread, "is_worker", True))
    try:
        with threadpool_limits(THREADS_A_WORKER, user_api="blas"):
            yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
