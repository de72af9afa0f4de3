"""`termkin evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from termkin.cli.options import Column, Output
from termkin.errors import InputError


def evaluate(
    mappings: Annotated[list[Path], Argument(metavar="MAPPINGS...", help="One file for each system.")],
    gold: Annotated[Path, Option(metavar="FILE", help="The right answers.")],
    via: Annotated[
        list[str] | None,
        Option(
            metavar="ONTOLOGY",
            help="Follow ids to its live terms, and measure nearness in it. For an alignment, give both.",
        ),
    ] = None,
    known: Annotated[
        list[Path] | None,
        Option(metavar="MAPPINGS", help="An alignment's training pairs, which are not scored."),
    ] = None,
    task: Annotated[
        Literal["map", "align", "rank", "insert", "compare"] | None,
        Option(help="[default: told from the files]"),
    ] = None,
    original_ids: Annotated[
        bool, Option("--original-ids", help="Compare ids as they are written, even with --via.")
    ] = False,
    column: Column = None,
    id_column: Annotated[str | None, Option(metavar="NAME", help="The systems' column of term ids.")] = None,
    gold_column: Annotated[str | None, Option(metavar="NAME", help="The gold's column of term ids.")] = None,
    gold_text_column: Annotated[
        str | None, Option(metavar="NAME", help="The gold's column of texts, if it is not --column.")
    ] = None,
    output: Output = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML page with plots.")] = None,
) -> None:
    """Score any system's mappings against gold, and compare systems."""
    from termkin.evaluation import evaluating, tasks
    from termkin.evaluation.inputs import Input
    from termkin.evaluation.report import to_text, write_report
    from termkin.formats.ontologies import load
    from termkin.formats.plain_tables import check_table, write_table
    from termkin.mapping.report import check_report
    from termkin.ontology import Ontology

    inputs = [*mappings, gold, *(via or ()), *(known or ())]
    check_table(output, inputs)
    if report:
        check_report(report, inputs)
    files = [Input(path, column, id_column) for path in mappings]
    truth = Input(gold, gold_text_column or column, gold_column)
    task = task or tasks.task_of(files[0], truth)
    if (report and task != "map") or (known and task != "align"):
        raise InputError(f"--report is for the task map and --known for align, and this task is {task}")
    ontologies = list(map(load, via or ()))
    if task == "map":
        ontology = Ontology.merge(ontologies) if ontologies else None
        result = evaluating.evaluate(files, truth, via=ontology, original_ids=original_ids)
        table, text = result.to_polars(), to_text(result)
        if report:
            write_report(result, report)
    else:
        table = tasks.measure(task, evaluating.named(files), truth, ontologies, list(map(Input, known or ())))
        text = tasks.measures_as_text(table)
    if output:
        write_table([table], output)
    else:
        print(text)
