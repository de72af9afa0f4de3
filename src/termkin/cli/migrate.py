"""`termkin migrate`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from termkin.cli.options import Column, Format, Method, Model, Output, Prefer, Sheet, To, Under

log = logging.getLogger("termkin")


def migrate(
    mappings: Annotated[str, Argument(metavar="MAPPINGS", help="A file of mappings; - is standard input.")],
    to: To,
    old: Annotated[
        str | None, Option("--from", metavar="ONTOLOGY", help="The old release, which tells what is new.")
    ] = None,
    output: Output = None,
    column: Column = None,
    id_column: Annotated[str | None, Option(metavar="NAME", help="The column of term ids.")] = None,
    sheet: Sheet = None,
    under: Under = None,
    prefer: Prefer = None,
    method: Method = "default",
    model: Model = None,
    format: Format = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also list the differences in HTML.")] = None,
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
    mapper = Mapper(to, method=method, model=model, under=under or (), prefer=prefer or ())
    migrated = migration.migrate(file, mapper, old=old)
    migrated.write(output, format=format)
    if report:
        write_report(migrated, report)
    log.info("Migrated to %s, %s", releases_of(mapper.ontology.sources), migrated.summary())
