"""A parsed ontology as a folder of arrays, which open without being parsed."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from termkin.arrays import Ragged
from termkin.ontology import Hierarchy, Ontology, Source
from termkin.ontology.schema import Tables
from termkin.storage import cached_folder, digest, file_digest

FORMAT = 7  # Raise it whenever the same file would be read or stored differently.

_LARGE_FILE_BYTES = 32_000_000
_LISTS = ("parents", "ancestors")
_PARTS = ("offsets", "values")


class Parsed(NamedTuple):
    tables: Tables
    hierarchy: Hierarchy
    source: Source
    faults: list[str]


def content_digest(path: Path) -> str:
    """A large file takes seconds to hash, so its digest is remembered until the file is touched."""
    status = path.stat()
    if status.st_size < _LARGE_FILE_BYTES:
        return file_digest(path)
    key = digest(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    folder = cached_folder("digests", key, lambda draft: (draft / "sha256").write_text(file_digest(path)))
    return (folder / "sha256").read_text()


def save(folder: Path, parsed: Parsed) -> None:
    tables, hierarchy, source, faults = parsed
    for name, table in tables._asdict().items():
        table.write_ipc(folder / f"{name}.arrow", record_batch_size=max(len(table), 1))
    for name in _LISTS:
        for part in _PARTS:
            np.save(folder / f"{name}.{part}.npy", getattr(getattr(hierarchy, name), part))
    (folder / "about.json").write_text(json.dumps({"source": asdict(source), "faults": faults}))


def restore(folder: Path, default: Source) -> tuple[Ontology, list[str]]:
    """The ontology and its faults. `default` fills in what the file did not state about itself."""
    about = json.loads((folder / "about.json").read_bytes())
    source = Source(**asdict(default) | {key: value for key, value in about["source"].items() if value})
    tables = Tables(*(pl.scan_ipc(folder / f"{name}.arrow", glob=False).collect() for name in Tables._fields))
    ontology = Ontology(*tables, (source,), folder.name)
    parents, ancestors = (
        Ragged(*(np.asarray(np.load(folder / f"{name}.{part}.npy", mmap_mode="r")) for part in _PARTS))
        for name in _LISTS
    )
    vars(ontology)["hierarchy"] = Hierarchy(parents, ancestors)  # Where the cached property keeps it.
    return ontology, about["faults"]
