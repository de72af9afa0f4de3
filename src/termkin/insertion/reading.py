"""A file of new names, with what it states about each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from termkin.errors import InputError
from termkin.formats.ontologies import rrf
from termkin.formats.ontologies.term_tables import source_codes
from termkin.formats.tables import TextTable, read_texts, require_column


@dataclass(frozen=True, eq=False)
class NewNames:
    """`stated` has the columns `SAB`, `CODE` and `STY` of the UMLS, and for atoms all those of MRCONSO."""

    table: TextTable
    stated: pl.DataFrame
    codes: pl.Series

    @classmethod
    def read(
        cls,
        path: str,
        column: str | None,
        sheet: str | None,
        code_column: str | None,
        source_column: str | None,
        type_column: str | None,
    ) -> Self:
        """Of a table, no column is used unless it is named."""
        if source_column and not code_column:
            raise InputError("a column of sources needs a column of codes: give --code-column")
        if rrf.is_rrf(Path(path)):
            atoms = rrf.read_atoms(Path(path))
            table = TextTable(atoms, require_column(atoms, column or "STR", path))
            stated = atoms.with_columns(STY=pl.lit(None, pl.String))
            # In MeSH and others, CODE covers several concepts, and SCUI just one.
            codes = atoms[require_column(atoms, code_column or "SCUI", path)].fill_null(atoms["CODE"])
        else:
            table = read_texts(path, column=column, sheet=sheet)
            named = {"SAB": source_column, "CODE": code_column, "STY": type_column}
            stated = table.frame.with_columns(
                **{
                    part: pl.col(require_column(table.frame, name, path)) if name else pl.lit(None, pl.String)
                    for part, name in named.items()
                }
            ).select(*named)
            codes = stated["CODE"]
        return cls(table, stated, pl.select(source_codes(codes, stated["SAB"])).to_series())
