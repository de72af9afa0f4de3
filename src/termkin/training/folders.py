"""The folder that a model is trained into, and its card."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from termkin.encoders.models import MANIFEST
from termkin.errors import InputError
from termkin.storage import atomic_write

CARD = "README.md"
CHECKPOINT = "checkpoint.safetensors"
DRAFTS = ".training"

# A model would replace these, or they would make it pass for another kind.
_CLASHING = (CARD, MANIFEST, "config.json", "modules.json", "tokenizer.json", "model.safetensors")
_PARTS = ("static", "head.safetensors", "1_Pooling", "sentence_bert_config.json", "tokenizer_config.json")


def check_folder(output: Path, kind: str, inputs: Iterable[Path | str | None] = ()) -> None:
    """Refuse, before the work starts, a folder where the model would replace anything but its like."""
    whole = output.resolve()
    nearest = next(folder for folder in (whole, *whole.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{output}: cannot write in {nearest}")
    if any(Path(given).resolve() in (whole, whole / "static") for given in inputs if given):
        raise InputError(f"{output}: the output would replace an input; choose another folder")
    card = output / CARD
    is_ours = (output / CHECKPOINT).exists() or (output / DRAFTS).exists()
    if is_ours or (card.is_file() and card.read_bytes().startswith(_title(kind).encode())):
        return
    # A ranker is trained into the folder that holds its encoders.
    for name in _CLASHING if kind == "ranker" else (*_CLASHING, *_PARTS):
        if (output / name).exists():
            raise InputError(
                f"{output}: it holds a {name} that is not of a {kind} model; choose another folder"
            )


def install(draft: Path, output: Path) -> None:
    """Put a finished model in place of any earlier one, and drop the other drafts."""
    for name in (*_CLASHING, *_PARTS):
        _remove(output / name)
    for part in draft.iterdir():
        part.replace(output / part.name)
    shutil.rmtree(output / DRAFTS)


def write_card(
    folder: Path, kind: str, settings: Mapping[str, Any], scores: pl.DataFrame | None = None
) -> None:
    lines = [_title(kind), "", "Use it with `--model FOLDER`.", ""]
    lines += _table(
        ["Setting", "Value"], ((name, f"`{json.dumps(value)}`") for name, value in settings.items())
    )
    if scores is not None:
        lines += ["", "## On what was held out", "", *_table(scores.columns, scores.rows())]
    with atomic_write(folder / CARD) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _title(kind: str) -> str:
    return f"# A termkin {kind} model"


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> list[str]:
    cells = (
        ["" if cell is None else str(cell) for cell in row] for row in (header, ["---"] * len(header), *rows)
    )
    return [f"| {' | '.join(row)} |" for row in cells]
