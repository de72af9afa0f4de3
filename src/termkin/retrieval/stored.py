"""Indexes in the cache."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from termkin._version import __version__
from termkin.storage import cached_folder, digest


def stored_folder(build: Callable[[Path], object], *key: object) -> Path:
    return cached_folder("indexes", digest(__version__, *key), build)


def mapped(folder: Path, name: str) -> np.typing.NDArray[Any]:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
