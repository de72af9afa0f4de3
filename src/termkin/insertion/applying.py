"""A proposal, carried out on a copy of the vocabulary."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.files import File
from termkin.formats.mappings import check_output
from termkin.formats.ontologies import companions, load, rrf
from termkin.formats.ontologies.additions import (
    IS_LABEL,
    edges_beside,
    write_table_copy,
    write_template,
)
from termkin.formats.ontologies.parsing import format_of
from termkin.formats.ontologies.umls import COLUMNS
from termkin.formats.plain_tables import table_kind
from termkin.insertion.concepts import with_scopes
from termkin.ontology import Ontology, Scope
from termkin.results import Mappings
from termkin.storage import atomic_folder, check_new_folder

_PARENT_FROM = 0.5
_STATED = [*COLUMNS["mrconso"].split(), "STY"]


class Update:
    """Writes a copy of a table, a copy of an RRF folder, or for an ontology a ROBOT template.

    Making one checks `output`, so that a mistake shows before the work is done.

    :param edges: The table's edges, where its name does not give them away.
    :param spared: Other files that must not be replaced.
    """

    def __init__(
        self, into: File, output: File, *, edges: File | None = None, spared: Iterable[Path | str | None] = ()
    ) -> None:
        self.ontology = load(into, edges=edges)
        path, self._output = Path(into).expanduser(), Path(output)
        self._path = companions.main_file(path) if path.is_dir() else path
        self._format = format_of(self._path) if self._path.is_file() else "obo"
        if self._format == "omop":
            raise InputError(f"{into}: OMOP's ids are given out centrally, so no updated copy is written")
        if self._format == "umls":
            check_new_folder(self._output)
            self.files = [self._output]
            return
        if table_kind(self._output) not in ("tsv", "csv") and self._format != "table":
            raise InputError(f"{output}: a ROBOT template's name ends with .tsv or .csv")
        self._edges = Path(edges) if edges else companions.beside(self._path).get("edges")
        self.files = [self._output, *([edges_beside(self._output)] if self._edges else [])]
        spared = [Path(file) for file in (*spared, self._path, self._edges) if file]
        for file in self.files:
            if any(file.resolve() == other.resolve() for other in spared):
                raise InputError(
                    f"{file}: the copy would replace an input or the proposal; choose another name"
                )
            check_output(file, spared, table_kind(file))

    def write(self, proposal: Mappings, stated: pl.DataFrame | None = None) -> int:
        """Add every name as proposed, and return how many were not there already.

        :param stated: For each row, any of the columns of MRCONSO such as `SAB` and `CODE`, and `STY`.
        """
        additions = _additions(proposal, self.ontology, stated)
        if self._format == "umls":
            with atomic_folder(self._output) as draft:
                rrf.write_rrf_copy(additions, self.ontology, self._path, draft)
        elif self._format == "table":
            write_table_copy(additions, self.ontology, self._path, self._edges, self._output)
        else:
            write_template(
                additions.unique(["id", "text"], keep="first", maintain_order=True),
                self.ontology,
                self._output,
            )
        return len(additions)


def _additions(proposal: Mappings, ontology: Ontology, stated: pl.DataFrame | None) -> pl.DataFrame:
    rows = proposal.to_polars().unique("row", keep="first", maintain_order=True)
    likeliest = col("parent_ids", "parent_confidences").str.extract(r"^([^|]+)")
    rows = rows.with_columns(likeliest).select(
        "status",
        id=pl.coalesce("new_concept", pl.when("chosen").then("id")),
        text=col("text").str.replace_all(r"\s+", " ").str.strip_chars(),
        parent=pl.when(col("parent_confidences").cast(pl.Float64) >= _PARENT_FROM).then("parent_ids"),
    )
    rows = rows.hstack([cells for cells in (() if stated is None else stated) if cells.name in _STATED])
    rows = pl.concat([pl.DataFrame(schema=dict.fromkeys(_STATED, pl.String)), rows], how="diagonal")
    rows = rows.drop_nulls("id").unique(maintain_order=True)
    rows = rows.with_columns(term=ontology.positions(rows["id"]), parent=ontology.positions(rows["parent"]))
    # Under a code, even a name that the concept has is a new atom.
    had = ontology.names.select(col("term").cast(pl.Int64), "text", CODE=pl.lit(None, pl.String))
    rows = with_scopes(rows.join(had, on=had.columns, how="anti", nulls_equal=True, maintain_order="left"))
    rows = rows.with_columns(
        scope=pl.when(col("term") < 0).then("scope").otherwise(pl.lit(Scope.EXACT.value))
    )
    rows = rows.with_columns(parent=pl.when(IS_LABEL).then("parent").otherwise(-1))
    return rows.sort("id", ~IS_LABEL, maintain_order=True)
