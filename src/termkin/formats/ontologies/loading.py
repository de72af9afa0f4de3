"""From whatever names an ontology to the ontology, by way of the cache."""

import logging
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

from termkin._version import __version__
from termkin.errors import InputError, TermkinWarning
from termkin.formats.files import File
from termkin.formats.ontologies import cache, companions, download
from termkin.formats.ontologies.statements import Filters
from termkin.ontology import Ontology, Source
from termkin.storage import cached_folder, digest

log = logging.getLogger("termkin")


def load(
    source: Ontology | File,
    *,
    edges: File | None = None,
    sources: str | Iterable[str] = (),
    types: str | Iterable[str] = (),
    language: str | None = None,
    refresh: bool = False,
) -> Ontology:
    """Read an ontology from a file, a folder, an HTTP address or a name such as `efo`.

    One that is already read is returned as it is.

    :param edges: The child and parent table of a term table, where its name does not give it away.
    :param sources: Keep only these source vocabularies of UMLS, OMOP or a term table.
    :param types: Keep only these semantic types of UMLS or a term table, or domains or classes of OMOP.
    :param language: The language of the names, such as `fr`. English by default.
    :param refresh: Download again, to get the newest release.
    """
    if isinstance(source, Ontology):
        return source
    filters = Filters(_sorted(sources), _sorted(types), (language or "en").lower())

    def parse(path: Path) -> tuple[Path, Source]:
        return _parsed(path, None if edges is None else _existing(edges), filters)

    given = os.fspath(source)
    name = given.lower() if given.lower() in download.ADDRESSES and not Path(given).is_file() else None
    if name:
        path = download.by_name(name, parse, refresh=refresh)
    elif re.match("https?://", given, re.IGNORECASE):
        path = download.by_address(given, parse, refresh=refresh)
    else:
        path = _existing(given)
        path = companions.main_file(path) if path.is_dir() else path
    folder, default = parse(path)
    ontology, faults = cache.restore(folder, default)
    for fault in faults:
        warnings.warn(f"{given}: {fault}", TermkinWarning, stacklevel=2)
    return ontology


def _sorted(values: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({values} if isinstance(values, str) else set(values)))


def _existing(given: File) -> Path:
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib raises on an unknown user)
    if not os.fspath(given) or not os.path.exists(path):  # noqa: PTH110 (pathlib raises on a long name)
        hint = "" if path.suffix else f", and not one of the names {', '.join(download.ADDRESSES)}"
        raise InputError(f"{given}: no such file{hint}")
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{given}: an ontology cannot be read from a pipe or a device; save it as a file")
    return path


def _parsed(path: Path, edges: Path | None, filters: Filters) -> tuple[Path, Source]:
    """The cache's folder for the file, and what to call an ontology that does not name itself."""
    others = {"edges": edges} if edges else companions.beside(path)
    if others and not edges:
        log.info("Reading %s together with %s", path.name, ", ".join(file.name for file in others.values()))
    try:
        digests = {part: cache.content_digest(file) for part, file in {"main": path, **others}.items()}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error

    def build(folder: Path) -> None:
        from termkin.formats.ontologies.parsing import parse  # A warm load needs no reader.

        cache.save(folder, parse(path, others, filters))

    folder = cached_folder("ontologies", digest(cache.FORMAT, __version__, digests, filters), build)
    release = digest(digests) if others else digests["main"]
    return folder, Source(companions.stem(path), f"sha256:{release[:12]}")
