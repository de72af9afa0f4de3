"""How likely two texts are to name one trait, and how they relate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save

from termkin.arrays import Bools, Floats, Ints
from termkin.comparison.features import Features
from termkin.comparison.landmarks import Landmarks
from termkin.encoders.models import SHIPPED, Model
from termkin.learning.chooser import Chooser
from termkin.ranking.network import stacked
from termkin.ranking.relations import RELATIONS

FOLDER = SHIPPED / "pairs"
_WEIGHTS = "pairs.safetensors"
_CHOICES = len(RELATIONS) - 1  # "Related" is the chooser's none.
_EXACT, _BROADER, _NARROWER, _RELATED = range(len(RELATIONS))
_CONVERSE = np.array([_EXACT, _NARROWER, _BROADER, _RELATED])
_LIKELY, _SYNONYMS = 0.4, 0.85


def converse(relations: Ints, where: Bools) -> Ints:
    """Positions in `RELATIONS`, with broader and narrower exchanged `where` the pair is turned round."""
    return np.where(where, _CONVERSE[relations], relations)


def as_choices(inputs: Floats) -> Floats:
    """A row of features for each pair, as a list with a candidate for each relation."""
    marks = np.broadcast_to(np.eye(_CHOICES, dtype=np.float32), (len(inputs), _CHOICES, _CHOICES))
    return np.concatenate([np.repeat(inputs[:, None], _CHOICES, axis=1), marks], axis=2)


@dataclass(frozen=True, eq=False)
class PairModel:
    """It holds only for the static encoder whose fingerprint is `encoder`."""

    encoder: str
    columns: list[str]
    landmarks: Landmarks
    match: Chooser
    relation: Chooser

    @classmethod
    def open(cls, folder: Path = FOLDER) -> Self:
        model = Model.open(folder)
        parts: dict[str, dict[str, Any]] = {}
        for name, tensor in model.read(_WEIGHTS, load_file).items():
            part, field = name.split(".")
            parts.setdefault(part, {})[field] = tensor
        return cls(
            model.settings["encoder"],
            model.settings["columns"],
            Landmarks(**parts["landmarks"]),
            Chooser(**parts["match"]),
            Chooser(**parts["relation"]),
        )

    def save(self, folder: Path) -> None:
        tensors = {
            f"{part}.{field}": np.ascontiguousarray(tensor)
            for part in ("landmarks", "match", "relation")
            for field, tensor in vars(getattr(self, part)).items()
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _WEIGHTS).write_bytes(save(tensors))
        Model.seal(folder, "pairs", {"encoder": self.encoder, "columns": self.columns})

    def __call__(self, features: Features) -> tuple[Floats, Ints]:
        """Each pair's probability, and what its second text is to its first."""
        count = len(features.swapped)
        inputs = stacked(features.columns, self.columns, (count,))
        probabilities = self.match(inputs[:, None], np.ones((count, 1), bool))[:, 0]
        relations = self.relation(as_choices(inputs), np.ones((count, _CHOICES), bool)).argmax(axis=1)
        # Curators may not mind "severe" before "asthma", but it does make another trait.
        adds_words = (features.columns["literal_2"] == 1) & (features.columns["missed_words_1"] > 0)
        adds_words &= features.columns["same_landmark"] < _SYNONYMS
        is_likely = probabilities >= _LIKELY
        relations = np.select(
            [adds_words & (is_likely | (relations == _EXACT)), ~is_likely & (relations == _EXACT)],
            [_BROADER, _RELATED],
            relations,
        )
        return probabilities, converse(relations, features.swapped)
