"""Folders that hold a model trained by termkin."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from termkin.errors import InputError
from termkin.storage import atomic_write, digest, file_digest

FORMAT = 2
MANIFEST = "termkin.json"
SHIPPED = Path(__file__).parents[1] / "models"

_Read = TypeVar("_Read")


@dataclass(frozen=True)
class Model:
    """`kind` is "static", "transformer", "ranker" or the like. `settings` records how it was trained."""

    folder: Path
    kind: str
    fingerprint: str
    settings: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise InputError(f"{folder}: a later termkin saved this model; upgrade to use it")
            return cls(folder, manifest["kind"], manifest["fingerprint"], manifest["settings"])
        except (OSError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(f"{folder}: not a termkin model, as it has no readable {MANIFEST}") from error

    @classmethod
    def seal(cls, folder: Path, kind: str, settings: dict[str, Any]) -> Self:
        """Make a model of the weights in `folder`."""
        weights = sorted(path for path in folder.iterdir() if path.suffix in (".safetensors", ".onnx"))
        fingerprint = digest(*map(file_digest, weights))
        manifest = {"format": FORMAT, "kind": kind, "fingerprint": fingerprint, "settings": settings}
        with atomic_write(folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        return cls(folder, kind, fingerprint, settings)

    def read(self, name: str, reader: Callable[[str], _Read]) -> _Read:
        try:
            return reader(str(self.folder / name))
        except Exception as error:  # The tokenizer and runtime libraries raise nothing narrower.
            raise InputError(f"{self.folder / name}: missing or damaged") from error
