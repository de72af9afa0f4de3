"""An ontology's live names, each spelling once."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints, Ragged
from termkin.errors import InputError
from termkin.ontology import Ontology
from termkin.retrieval.stored import stored_folder, stored_strings

Spelling = Callable[[pl.Series], pl.Series]


@dataclass(frozen=True, eq=False)
class Names:
    """`strings` is sorted. `string_of` gives each row of `ontology.names` its string, or -1."""

    ontology: Ontology
    key: str
    strings: pl.Series
    string_of: Ints
    term_of: Ints
    scope_of: Ints
    by_string: Ragged
    by_term: Ragged

    @classmethod
    def open(cls, ontology: Ontology, spelling: Spelling) -> Self:
        term_of = ontology.names["term"].to_numpy().astype(np.int64)

        def build(folder: Path) -> None:
            spelled = spelling(ontology.names["text"])
            usable = (spelled != "").to_numpy() & ontology.live[term_of]
            if not usable.any():
                raise InputError(f"{ontology.sources[0].name}: no live term has a name")
            strings = spelled.filter(usable).unique().sort()
            strings.to_frame("string").write_ipc(folder / "strings.arrow", compression="uncompressed")
            places = strings.search_sorted(spelled).to_numpy().astype(np.int32)
            np.save(folder / "string_of.npy", np.where(usable, places, -1))

        folder = stored_folder(build, ontology.fingerprint, spelling.__name__)
        strings = stored_strings(folder, "strings")
        string_of = np.load(folder / "string_of.npy")
        rows = np.flatnonzero(string_of >= 0)
        return cls(
            ontology,
            folder.name,
            strings,
            string_of,
            term_of,
            ontology.names["scope"].to_physical().to_numpy(),
            Ragged.from_pairs(string_of[rows], rows, len(strings)),
            Ragged.from_pairs(term_of[rows], rows, len(ontology)),
        )

    def of_terms(self, allowed: Bools) -> Ints:
        """The strings that name at least one allowed term."""
        rows = self.by_term.values
        return np.flatnonzero(np.bincount(self.string_of[rows[allowed[self.term_of[rows]]]]))


def find(values: pl.Series, sorted_values: pl.Series) -> Ints:
    """The position of each value, or -1."""
    places = np.minimum(
        sorted_values.search_sorted(values).to_numpy(), len(sorted_values) - 1, dtype=np.int64
    )
    return np.where((sorted_values[places] == values).to_numpy(), places, -1)
