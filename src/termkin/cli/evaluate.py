"""`termkin evaluate`."""

from pathlib import Path
from typing import Literal

from click import Choice, argument, command, option

from termkin.cli import options
from termkin.errors import InputError


@command()
@argument(
    "mappings", nargs=-1, required=True, type=Path, metavar="MAPPINGS...", help="One file for each system."
)
@option("--gold", required=True, type=Path, metavar="FILE", help="The right answers.")
@option(
    "--via",
    multiple=True,
    metavar="ONTOLOGY",
    help="Follow ids to its live terms, and measure nearness in it. For an alignment, give both.",
)
@option(
    "--known",
    multiple=True,
    type=Path,
    metavar="MAPPINGS",
    help="An alignment's training pairs, which are not scored.",
)
@option(
    "--task",
    type=Choice(["map", "align", "rank", "insert", "compare"]),
    help="[default: told from the files]",
)
@option("--original-ids", is_flag=True, help="Compare ids as they are written, even with --via.")
@options.column
@option("--id-column", metavar="NAME", help="The systems' column of term ids.")
@option("--gold-column", metavar="NAME", help="The gold's column of term ids.")
@option("--gold-text-column", metavar="NAME", help="The gold's column of texts, if it is not --column.")
@options.output
@option("--report", type=Path, metavar="FILE", help="Also write an HTML page with plots.")
def evaluate(
    mappings: tuple[Path, ...],
    gold: Path,
    via: tuple[str, ...],
    known: tuple[Path, ...],
    task: Literal["map", "align", "rank", "insert", "compare"] | None,
    original_ids: bool,
    column: str | None,
    id_column: str | None,
    gold_column: str | None,
    gold_text_column: str | None,
    output: Path | None,
    report: Path | None,
) -> None:
    """Score any system's mappings against gold, and compare systems."""
    from termkin.evaluation import evaluating, tasks
    from termkin.evaluation.inputs import Input
    from termkin.evaluation.report import to_text, write_report
    from termkin.formats.ontologies import load
    from termkin.formats.plain_tables import check_table, write_table
    from termkin.mapping.report import check_report
    from termkin.ontology import Ontology

    inputs: list[Path | str] = [*mappings, gold, *via, *known]
    check_table(output, inputs)
    if report:
        check_report(report, inputs)
    files = [Input(path, column, id_column) for path in mappings]
    truth = Input(gold, gold_text_column or column, gold_column)
    task = task or tasks.task_of(files[0], truth)
    if (report and task != "map") or (known and task != "align"):
        raise InputError(f"--report is for the task map and --known for align, and this task is {task}")
    ontologies = list(map(load, via))
    if task == "map":
        ontology = Ontology.merge(ontologies) if ontologies else None
        result = evaluating.evaluate(files, truth, via=ontology, original_ids=original_ids)
        table, text = result.to_polars(), to_text(result)
        if report:
            write_report(result, report)
    else:
        table = tasks.measure(task, evaluating.named(files), truth, ontologies, list(map(Input, known)))
        text = tasks.measures_as_text(table)
    if output:
        write_table([table], output)
    else:
        print(text)
