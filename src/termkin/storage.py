"""Writing that survives a kill: whole files, and cache entries shared between processes."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import platformdirs

from termkin.errors import InputError

_scratch: ContextVar[str | None] = ContextVar("scratch", default=None)


def cache_root() -> Path:
    root = _scratch.get() or os.environ.get("TERMKIN_CACHE") or platformdirs.user_cache_path("termkin")
    return Path(root).expanduser()


@contextmanager
def scratch_cache() -> Iterator[None]:
    """Keep throwaway indexes out of the user's cache."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        token = _scratch.set(folder)
        try:
            yield
        finally:
            _scratch.reset(token)


def digest(*parts: object) -> str:
    """A short, stable name for the given strings and numbers."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def cached_folder(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """The cache's folder for `key`, which `build` fills if no process has yet.

    A folder gets its name only when it is whole, and never changes after that.
    """
    folder = cache_root() / kind / key
    if folder.is_dir():
        return folder
    from filelock import FileLock  # Slow to import, and a warm run needs no lock.

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)  # Left by a killed process.
            draft.mkdir()
            try:
                build(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a draft to write to, which replaces `path` only if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_new_folder(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path}: this exists already; name a new or empty folder")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder, which becomes `path` only if the block succeeds. Nothing is ever replaced."""
    check_new_folder(path)
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rmdir()
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
