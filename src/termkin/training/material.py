"""What a model is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from termkin.encoders.models import SHIPPED, Model
from termkin.errors import InputError
from termkin.formats.mappings import read_mappings
from termkin.formats.ontologies import load
from termkin.formats.tables import read_texts
from termkin.learning.held_out import Exclusions
from termkin.ontology import Ontology

_CURATED = pl.Schema({"text": pl.String(), "term": pl.UInt32(), "relation": pl.String(), "file": pl.String()})


@dataclass(frozen=True)
class Material:
    """`ontology` merges the `parts`. `decided` has a `text`, live `term`, `relation` and `file`.

    Its term is null where none fits.
    """

    parts: list[Ontology]
    ontology: Ontology
    decided: pl.DataFrame
    exclusions: Exclusions

    @classmethod
    def load(
        cls,
        ontologies: Sequence[str | Path],
        curated: Sequence[Path] = (),
        exclude: Sequence[Path] = (),
        exclude_labels: Sequence[Path] = (),
    ) -> Self:
        """The texts of `exclude` stay out of training except as labels, those of `exclude_labels` wholly."""
        parts = [load(source) for source in ontologies]
        ontology = Ontology.merge(parts)
        exclusions = Exclusions(_texts(exclude), _texts(exclude_labels))
        pairs = pl.concat([pl.DataFrame(schema=_CURATED), *(_pairs(path, ontology) for path in curated)])
        return cls(parts, ontology, pairs.filter(exclusions.allow(pairs["text"])), exclusions)

    @property
    def curated(self) -> pl.DataFrame:
        return self.decided.drop_nulls("term")

    def describe(self) -> dict[str, Any]:
        return {
            "ontologies": [f"{source.name} {source.release}" for source in self.ontology.sources],
            "curated_pairs": dict(self.curated.group_by("file", maintain_order=True).len().rows()),
            "excluded_queries": len(self.exclusions.queries),
            "excluded_strings": len(self.exclusions.strings),
        }


def _texts(paths: Sequence[Path]) -> pl.Series:
    return pl.concat([pl.Series(dtype=pl.String), *(read_texts(path).texts for path in paths)])


def _pairs(path: Path, ontology: Ontology) -> pl.DataFrame:
    none_fits = pl.col("id").is_null()
    rows = read_mappings(path).filter(pl.col("chosen") | none_fits, ~pl.col("rejected")).drop_nulls("text")
    terms = pl.Series(ontology.current(ontology.positions(rows["id"]))).replace(-1, None)
    rows = rows.with_columns(term=terms, file=pl.lit(path.name)).filter(none_fits | terms.is_not_null())
    if not rows["term"].count():
        raise InputError(f"{path}: none of its mappings is to a live term of the ontologies")
    return rows.select(_CURATED.names()).cast(_CURATED)


def own_encoder(kind: str, folder: Path | None) -> Model:
    """The encoder in `folder`, or else the shipped one."""
    model = Model.open(folder or SHIPPED / kind)
    if model.kind != kind:
        raise InputError(f"{folder}: this is a {model.kind} model, where a {kind} one is needed")
    return model
