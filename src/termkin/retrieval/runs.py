"""Long runs, which report their progress and pick up where they were interrupted."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from termkin._version import __version__
from termkin.storage import atomic_write, cache_root, digest

Frames = tuple[pl.DataFrame, ...]

_SECONDS_BETWEEN_REPORTS = 10
_SECONDS_KEPT = 30 * 24 * 3600

log = logging.getLogger("termkin")


def resumable(
    work: Callable[[Sequence[slice]], Iterator[Frames]], chunks: Sequence[slice], key: object, verb: str
) -> Iterator[Frames]:
    """What `work` gives for each chunk of texts. `key` holds all that this depends on.

    Finished chunks wait in the cache until the run ends, and a run with the same key does not redo them.
    Without a key, nothing is kept.
    """
    folder = cache_root() / "runs" / digest(__version__, key, chunks)
    kept = _kept(folder, chunks) if key else {}
    total, done = chunks[-1].stop, sum(chunk.stop - chunk.start for chunk in chunks if chunk.start in kept)
    if done:
        log.info("Resuming an interrupted run, with %s of %s texts done", f"{done:,}", f"{total:,}")
    results = work([chunk for chunk in chunks if chunk.start not in kept])
    started = reported = time.monotonic()
    resumed = done
    for chunk in chunks:
        if (frames := kept.pop(chunk.start, None)) is None:
            frames = next(results)
            if key:
                _write(folder / f"{chunk.start}.arrow", frames)
            done += chunk.stop - chunk.start
        if (now := time.monotonic()) - reported > _SECONDS_BETWEEN_REPORTS and resumed < done < total:
            minutes, reported = (now - started) * (total - done) / (done - resumed) / 60, now
            log.info("%s %s of %s texts, %.1f minutes to go", verb, f"{done:,}", f"{total:,}", minutes)
        yield frames
    if key:
        shutil.rmtree(folder, ignore_errors=True)


def _write(path: Path, frames: Frames) -> None:
    """One file, with a cell for each frame. Without room for it, the run only loses the means to resume."""
    cells = pl.DataFrame({str(place): frame.to_struct().implode() for place, frame in enumerate(frames)})
    with suppress(OSError), atomic_write(path) as draft:
        cells.write_ipc(draft, compression="uncompressed")


def _read(path: Path) -> Frames:
    try:
        return tuple(column[0].struct.unnest() for column in pl.read_ipc(path.read_bytes()))
    except (OSError, pl.exceptions.PolarsError):
        return ()


def _kept(folder: Path, chunks: Sequence[slice]) -> dict[int, Frames]:
    with suppress(OSError):
        for abandoned in folder.parent.iterdir():
            if time.time() - abandoned.stat().st_mtime > _SECONDS_KEPT:
                shutil.rmtree(abandoned)
    return {chunk.start: frames for chunk in chunks if (frames := _read(folder / f"{chunk.start}.arrow"))}
