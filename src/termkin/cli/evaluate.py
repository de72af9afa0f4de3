"""`termkin evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from termkin.cli.options import Column, Output


def evaluate(
    mappings: Annotated[list[Path], Argument(metavar="MAPPINGS...", help="One file for each system.")],
    gold: Annotated[Path, Option(metavar="FILE", help="The right answers.")],
    via: Annotated[
        str | None,
        Option(metavar="ONTOLOGY", help="Follow ids to its live terms, and measure nearness in it."),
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
    from termkin import evaluation
    from termkin.evaluation.report import check_outputs, to_text, write_report, write_table

    check_outputs(output, report, [*mappings, gold, via])
    result = evaluation.evaluate(
        mappings,
        gold,
        via=via,
        original_ids=original_ids,
        column=column,
        id_column=id_column,
        gold_column=gold_column,
        gold_text_column=gold_text_column,
    )
    if report:
        write_report(result, report)
    if output:
        write_table(result, output)
    else:
        print(to_text(result))
