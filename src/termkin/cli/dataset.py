"""`termkin dataset`."""

import logging
from pathlib import Path

from click import Group, IntRange, argument, option

from termkin.cli import options
from termkin.cli.insert import releases
from termkin.errors import InputError

dataset = Group("dataset", help="Build benchmark tasks from ontologies.")


@dataset.command()
@argument("source", help="A file, an address or a name.")
@argument("target")
@option("--output", "-o", required=True, type=Path, metavar="FOLDER", help="A new folder for the tasks.")
@option(
    "--known",
    multiple=True,
    type=Path,
    metavar="MAPPINGS",
    help="Exact mappings between the two, or from a hub to each.",
)
@option("--via", metavar="ONTOLOGY", help="A hub whose cross-references are exact mappings.")
@option("--under", multiple=True, metavar="ID", help="Keep only this branch.")
@option("--classes", type=Path, metavar="FILE", help="Keep only the classes listed here.")
@options.column
@option(
    "--negatives", default=100, type=IntRange(1, 1000), metavar="N", help="Wrong candidates for each answer."
)
@options.seed
def matching(
    source: str,
    target: str,
    output: Path,
    known: tuple[Path, ...],
    via: str | None,
    under: tuple[str, ...],
    classes: Path | None,
    column: str | None,
    negatives: int,
    seed: int,
) -> None:
    """Equivalence and subsumption tasks in Bio-ML's layout."""
    from termkin.evaluation.datasets import build_task

    counts = build_task(
        source,
        target,
        output,
        known=known,
        via=via,
        under=under,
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


dataset.add_command(releases)
