"""Batches side by side. The array libraries release the interpreter's lock, so threads are enough."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

# Each worker holds a batch in memory, and past this many they mostly wait for the lock.
WORKERS = min(os.cpu_count() or 1, 4)

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def in_parallel(work: Callable[[_In], _Out], batches: Sequence[_In]) -> Iterator[_Out]:
    """The results in order. Meanwhile the cores are shared out, so that matrix products do not fight."""
    if len(batches) < 2:
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(WORKERS)
    try:
        with threadpool_limits((os.cpu_count() or 1) // WORKERS, user_api="blas"):
            yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
