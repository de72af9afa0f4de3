"""`termkin migrate`."""

import logging
from pathlib import Path

from click import argument, command, option

from termkin.cli import options

log = logging.getLogger("termkin")


@command()
@argument("mappings", help="A file of mappings; - is standard input.")
@options.to
@option("--from", "old", metavar="ONTOLOGY", help="The old release, which tells what is new.")
@options.output
@options.column
@option("--id-column", metavar="NAME", help="The column of term ids.")
@options.sheet
@options.under
@options.prefer
@options.method
@options.model
@options.format
@option("--report", type=Path, metavar="FILE", help="Also list the differences in HTML.")
def migrate(
    mappings: str,
    to: tuple[str, ...],
    old: str | None,
    output: Path | None,
    column: str | None,
    id_column: str | None,
    sheet: str | None,
    under: tuple[str, ...],
    prefer: tuple[str, ...],
    method: str,
    model: str | None,
    format: str | None,
    report: Path | None,
) -> None:
    """Carry mappings to a new release of their ontology."""
    from termkin.curation import migration
    from termkin.curation.migration.report import write_report
    from termkin.curation.migration.writing import check_migration_output
    from termkin.formats.mappings import read_mapping_file
    from termkin.formats.naming import releases_of
    from termkin.mapping.mapper import Mapper
    from termkin.mapping.report import check_report

    file = read_mapping_file(mappings, column=column, id_column=id_column, sheet=sheet)
    inputs = [*to, old, model]
    if file.original:
        check_migration_output(file.original, output, format, inputs)
    if report:
        check_report(report, [mappings, *inputs, output])
    mapper = Mapper(to, method=method, model=model, under=under, prefer=prefer)
    migrated = migration.migrate(file, mapper, old=old)
    migrated.write(output, format=format)
    if report:
        write_report(migrated, report)
    log.info("Migrated to %s, %s", releases_of(mapper.ontology.sources), migrated.summary())
