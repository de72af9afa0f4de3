"""What a measure of similarity is learned from: the names of an ontology, or annotated texts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints, Ragged
from termkin.errors import InputError
from termkin.formats.annotations import read_annotations
from termkin.learning.annotated import gathered, profiles_of
from termkin.learning.pairs import Items
from termkin.ontology import Scope
from termkin.ontology.measures import Measure, Profiles
from termkin.ontology.schema import IS_FIRM
from termkin.storage import digest
from termkin.training.material import Material

_MOST_INTEREST = 100  # In descendants.
_WORTH_OF_A_MAPPING = 10


@dataclass(frozen=True, eq=False)
class Corpus:
    """`settings` go on the model's card."""

    items: Items
    settings: dict[str, Any]

    @classmethod
    def of_terms(cls, material: Material, measure: str = "batet", under: Sequence[str] = ()) -> Self:
        """Each live term, worded by its label, its exact synonyms and the texts that were mapped to it."""
        ontology, chosen = material.ontology, Measure.parse(measure)
        names = ontology.names.filter(IS_FIRM)
        names = names.filter(material.exclusions.allow(names["text"], names["scope"] == Scope.LABEL))
        names = pl.concat(rows.select("term", "text") for rows in (names, material.curated))
        allowed = ontology.live & (ontology.under(under) if under else True)
        names = names.filter(allowed[names["term"].to_numpy()], pl.col("text").str.contains(r"\w"))
        profiles = Profiles(chosen.ancestors(ontology), chosen)
        if profiles.subsumers.lengths.max() == 1:
            raise InputError("nothing to train on: no term of the ontologies has a parent")
        wordings = Ragged.from_pairs(names["term"].to_numpy(), np.arange(len(names)), len(ontology))
        # People write about general terms, and those that curators needed, far more than about any one leaf.
        chosen_by_curators = np.bincount(material.curated["term"].to_numpy(), minlength=len(ontology))
        interest = ontology.hierarchy.descendant_counts + _WORTH_OF_A_MAPPING * chosen_by_curators
        odds = np.rint(interest.clip(max=_MOST_INTEREST) ** 0.4).astype(int)
        settings = {"measure": chosen, "texts": len(names), "under": list(under), **material.describe()}
        return cls(Items(names["text"], wordings, profiles, odds), settings)

    @classmethod
    def of_annotations(
        cls, material: Material, paths: Sequence[Path], measure: str = "simgic", *, filtered: bool = True
    ) -> Self:
        chosen, rows = Measure.parse(measure), pl.concat(map(read_annotations, paths))
        texts = gathered(rows.filter(material.exclusions.allow(rows["text"])), filtered=filtered)
        if texts.is_empty():
            raise InputError(f"{paths[0]}: no text is left after filtering")
        ones, profiles = np.ones(len(texts), int), profiles_of(texts, material.ontology, chosen)
        items = Items(
            texts["text"], Ragged.from_lengths(ones, np.arange(len(texts))), profiles, ones, texts["study"]
        )
        read = {"annotations": [path.name for path in paths], "filtered": filtered}
        return cls(items, {"measure": chosen, "texts": len(texts), **read, **material.describe()})

    @property
    def fingerprint(self) -> str:
        lists = (self.items.wordings, self.items.profiles.subsumers)
        arrays = (array.tobytes() for each in lists for array in (each.offsets, each.values))
        return digest(self.items.texts.to_list(), *(hashlib.sha256(array).hexdigest() for array in arrays))


def agreement(predicted: Floats, true: Floats | Ints) -> dict[str, float | None]:
    """Pearson's and Spearman's correlation, or None where either side does not vary."""
    both = pl.DataFrame({"predicted": predicted, "true": true}).cast(pl.Float64)
    methods = {method: pl.corr("predicted", "true", method=method) for method in ("pearson", "spearman")}
    return both.select(**methods).select(pl.all().round(3).fill_nan(None)).row(0, named=True)
