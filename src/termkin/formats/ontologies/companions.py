"""Which files make up one ontology."""

import re
from pathlib import Path

from termkin.errors import InputError

# The main file of a vocabulary, and those beside it that add to it.
_RELEASES = {
    "mrconso": ["mrsty", "mrrel", "mrdef", "mrdoc"],
    "concept": ["concept_synonym", "concept_relationship", "vocabulary"],
}
_TERMS = re.compile(r"(?<![a-z])(nodes|terms|atoms|concepts|classes)(?![a-z])")
_EDGES = ["edges", "parents"]
_PACKED = r"(\.(gz|bz2|xz|zip))?$"
_TABLE = re.compile(rf"\.(tsv|csv|txt|tab|xlsx|parquet|jsonl|rrf){_PACKED}", re.I)
_ONTOLOGY = re.compile(rf"\.(obo|owl|owx|ofn|ttl|nt|json){_PACKED}", re.I)


def stem(path: Path) -> str:
    return re.sub(rf"(\.[a-z]\w*)?{_PACKED}", "", path.name, flags=re.I)


def main_file(folder: Path) -> Path:
    """The one ontology or vocabulary in a folder. A UMLS release keeps its tables under `META`."""
    files = _files(folder / "META" if (folder / "META").is_dir() else folder)
    tables = [file for file in files if _TABLE.search(file.name)]
    found = (
        [file for file in tables if stem(file).lower() in _RELEASES]
        or [file for file in tables if _TERMS.search(stem(file).lower()) or beside(file)]
        or [file for file in files if _ONTOLOGY.search(file.name)]
    )
    if len(found) != 1:
        held = (
            f"several ontologies ({', '.join(file.name for file in found[:6])})" if found else "no ontology"
        )
        raise InputError(f"{folder}: the folder holds {held}; name the file to read")
    return found[0]


def beside(path: Path) -> dict[str, Path]:
    """The tables that belong with this one, by their part: `edges`, or their name in UMLS or OMOP."""
    if not _TABLE.search(path.name):
        return {}
    name = stem(path).lower()
    tables = [file for file in _files(path.parent) if _TABLE.search(file.name) and file != path]
    # Of two with one stem, the later is kept, so the one saved like the main file goes last.
    tables.sort(key=lambda file: file.suffixes == path.suffixes)
    siblings = {stem(file).lower(): file for file in tables}
    if name in _RELEASES:
        return {part: siblings[part] for part in _RELEASES[name] if part in siblings}
    guesses = [guess for edges in _EDGES for guess in (f"{name}_{edges}", _TERMS.sub(edges, name))]
    return next(({"edges": siblings[guess]} for guess in guesses if guess != name and guess in siblings), {})


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.is_file())
