"""`termkin dataset`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from termkin.cli.insert import releases
from termkin.cli.options import Column, Seed
from termkin.errors import InputError

dataset = Typer(help="Build benchmark tasks from ontologies.", no_args_is_help=True)


@dataset.command()
def matching(
    source: Annotated[str, Argument(metavar="SOURCE", help="A file, an address or a name.")],
    target: Annotated[str, Argument(metavar="TARGET")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="A new folder for the tasks.")],
    known: Annotated[
        list[Path] | None,
        Option(metavar="MAPPINGS", help="Exact mappings between the two, or from a hub to each."),
    ] = None,
    via: Annotated[
        str | None, Option(metavar="ONTOLOGY", help="A hub whose cross-references are exact mappings.")
    ] = None,
    under: Annotated[list[str] | None, Option(metavar="ID", help="Keep only this branch.")] = None,
    classes: Annotated[Path | None, Option(metavar="FILE", help="Keep only the classes listed here.")] = None,
    column: Column = None,
    negatives: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="Wrong candidates for each answer.")
    ] = 100,
    seed: Seed = 0,
) -> None:
    """Equivalence and subsumption tasks in Bio-ML's layout."""
    from termkin.evaluation.datasets import build_task

    counts = build_task(
        source,
        target,
        output,
        known=known or (),
        via=via,
        under=under or (),
        classes=_ids(classes, column) if classes else (),
        negatives=negatives,
        seed=seed,
    )
    logging.getLogger("termkin").info(
        "Wrote %s to %s", " and ".join(f"{count:,} {kind}" for kind, count in counts.items()), output
    )


def _ids(file: Path, column: str | None) -> list[str]:
    """From a plain list, or from a table's column of ids."""
    from termkin.formats.files import read_bytes
    from termkin.formats.tables import find_column
    from termkin.formats.tables.reading import parse_table, text_column

    names = [column] if column else ["id", "iri", "curie"]
    table = parse_table(read_bytes(file), file, expected=names, lists=True)
    cells = table[find_column(table, names) or text_column(table, column, str(file))].drop_nulls()
    if not (ids := [id for cell in cells if (id := cell.strip())]):
        raise InputError(f"{file}: it lists no class")
    return ids


dataset.command()(releases)
