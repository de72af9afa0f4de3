"""Indexes in the cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from termkin._version import __version__
from termkin.storage import cached_folder, digest


def stored_folder(build: Callable[[Path], object], *key: object) -> Path:
    return cached_folder("indexes", digest(__version__, *key), build)


def array_digest(*arrays: np.typing.NDArray[Any]) -> str:
    return digest(*(hashlib.sha256(np.ascontiguousarray(array).data).digest() for array in arrays))


def stored_strings(folder: Path, name: str) -> pl.Series:
    return pl.scan_ipc(folder / f"{name}.arrow", glob=False).collect().to_series()


def mapped(folder: Path, name: str) -> np.typing.NDArray[Any]:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
