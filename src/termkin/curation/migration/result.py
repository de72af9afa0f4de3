"""A migrated mapping file, and its way out."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from termkin.curation.migration.outcomes import IS_FLAGGED, OUTCOMES, Outcome
from termkin.curation.migration.remarks import remarks
from termkin.curation.migration.writing import check_migration_output, write_in_place
from termkin.errors import TermkinWarning
from termkin.formats.files import File, counted
from termkin.formats.mappings import MappingFile, write_mappings
from termkin.formats.mappings.file import Original
from termkin.formats.mappings.lines import MIGRATION_COLUMNS
from termkin.formats.mappings.omop import vocabularies_of
from termkin.ontology import Ontology
from termkin.results import Mappings, Status, tally


@dataclass(frozen=True, eq=False, repr=False)
class Migration:
    """`targets` has a line for each term that the file names, with its `outcome`, `new_id` and `note`."""

    file: MappingFile
    original: Original
    ontology: Ontology
    targets: pl.DataFrame

    def __len__(self) -> int:
        return len(self.targets if self.original.frame is None else self.original.frame)

    def __repr__(self) -> str:
        return f"<Migration of {self.summary()}>"

    def to_polars(self) -> pl.DataFrame:
        """For each row of the file: its `text`, its `ids` now, and the migration's columns."""
        said = remarks(self.targets, "line", len(self)).rename(lambda name: name.removeprefix("migration_"))
        is_listed = pl.col("chosen") | ~pl.col("chosen").any()
        ids = pl.coalesce("new_id", "id").filter(is_listed).str.join("|").replace("", None)
        rows = self.targets.group_by("line").agg(text=pl.coalesce("text", "subject_id").first(), ids=ids)
        rows = rows.join(said.with_row_index("line"), on="line", how="right", maintain_order="right")
        return rows.drop("line").cast({"outcome": OUTCOMES})

    def counts(self) -> dict[Outcome, int]:
        """How many rows have each outcome. They add up to all the rows of the file."""
        counts = dict(remarks(self.targets, "line", len(self)).to_series().value_counts().rows())
        return {outcome: counts.get(outcome, 0) for outcome in Outcome}

    def summary(self) -> str:
        counts = tally({outcome: count for outcome, count in self.counts().items() if count})
        return f"{counted(len(self), 'row')}: {counts}"

    def mappings(self) -> Mappings:
        """The migrated mappings, with the migration's columns as their `details`."""
        # A plain table states no status, and its rows are somebody's decisions.
        decided = pl.when(pl.col("id").is_not_null() & self.file.is_plain).then(pl.lit(Status.ACCEPT))
        status = pl.when(IS_FLAGGED.any().over("row")).then(pl.lit(Status.REVIEW)).otherwise(decided)
        lines = self.targets.with_columns(
            id=pl.coalesce("new_id", "id"),
            iri=pl.coalesce("new_iri", "iri"),
            status=pl.coalesce("status", status),
        )
        mappings = replace(self.file, lines=lines.select(self.file.lines.columns)).mappings(self.ontology)
        details = remarks(self.targets, "row", len(mappings)).filter(mappings.rows.is_first_distinct())
        return replace(mappings, details=details)

    def write(self, output: File | None, *, format: str | None = None) -> None:
        """Write the file as it was but for the migration, unless the suffix or `format` asks for another."""
        file, path = self.file, None if output is None else Path(output)
        if container := check_migration_output(self.original, path, format):
            write_in_place(self.original, self.targets, self.ontology, path, container)
            return
        message = f"{path or format}: this is another format, which holds the mappings but not all else"
        warnings.warn(message, TermkinWarning, stacklevel=2)
        table = file.table.select(pl.exclude(f"^(ext_)?({'|'.join(MIGRATION_COLUMNS)})$"))
        mappings = self.mappings()
        vocabularies = vocabularies_of(mappings, self.ontology)
        write_mappings(
            mappings,
            path,
            table=table,
            format=format,
            code_column=file.code_column,
            vocabularies=vocabularies,
        )
