"""`termkin map`."""

import logging
import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from termkin.cli.options import (
    Cluster,
    Column,
    Device,
    Format,
    Known,
    Method,
    MinScore,
    Model,
    Output,
    Pooling,
    Prefer,
    Sheet,
    To,
    Top,
    Under,
)
from termkin.errors import InputError

log = logging.getLogger("termkin")


def map_texts(
    to: To,
    source: Annotated[
        str | None, Argument(metavar="INPUT", help="A table or a list of texts; - is standard input.")
    ] = None,
    text: Annotated[
        list[str] | None, Option("--text", metavar="TEXT", help="A text to map, in place of INPUT.")
    ] = None,
    output: Output = None,
    column: Column = None,
    sheet: Sheet = None,
    context: Annotated[
        str | None, Option(metavar="COLUMN", help="Descriptions that settle an ambiguous name.")
    ] = None,
    top: Top = 1,
    min_confidence: Annotated[
        float | None, Option(metavar="P", help="Below this, none fits; 0 never abstains. [default: 0.05]")
    ] = None,
    min_score: MinScore = None,
    under: Under = None,
    prefer: Prefer = None,
    known: Known = None,
    method: Method = "default",
    model: Model = None,
    pooling: Pooling = None,
    device: Device = "cpu",
    cluster: Cluster = None,
    format: Format = None,
    code_column: Annotated[
        str | None, Option(metavar="NAME", help="Your own codes, for SSSOM, FHIR, OMOP and text2term output.")
    ] = None,
    source_vocabulary: Annotated[
        str, Option(metavar="NAME", help="Your vocabulary's id, for OMOP output.")
    ] = "termkin",
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML summary.")] = None,
    edges: Annotated[
        Path | None, Option(metavar="FILE", help="The edge table of the first ontology's term table.")
    ] = None,
    source_filter: Annotated[
        list[str] | None,
        Option("--source", metavar="NAME", help="Of UMLS or OMOP, read only this vocabulary."),
    ] = None,
    type_filter: Annotated[
        list[str] | None, Option("--type", metavar="NAME", help="Read only this semantic type or domain.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="The language of the names. [default: en]")
    ] = None,
    refresh: Annotated[bool, Option("--refresh", help="Download the ontology's newest release.")] = False,
) -> None:
    """Find an ontology term for each text."""
    import polars as pl

    from termkin.formats.files import counted
    from termkin.formats.mappings import check_output, write_mappings
    from termkin.formats.mappings.omop import vocabularies_of
    from termkin.formats.naming import releases_of
    from termkin.formats.ontologies import load
    from termkin.formats.tables import TextTable, read_texts, require_column
    from termkin.mapping.mapper import Mapper
    from termkin.results import tally

    if text and source:
        raise InputError("give either a file or --text, not both")
    if text and (column or sheet):
        raise InputError("--column and --sheet apply to a file, not to --text")
    if source and source != "-" and not Path(source).suffix and not os.path.lexists(source):
        raise InputError(f"{source}: no such file; to map these words themselves, give them with --text")
    if not text and not source and sys.stdin.isatty():
        raise InputError("nothing to map: give a file, --text, or texts on standard input")
    source = source or "-"
    table = (
        TextTable(pl.DataFrame({"text": text}), "text")
        if text
        else read_texts(source, column=column, sheet=sheet)
    )
    context, code_column = (
        name and require_column(table.frame, name, source) for name in (context, code_column)
    )
    inputs = [None if text else source, *to, *(known or ()), edges, model]
    check_output(output, inputs, format, rows=len(table.frame))
    if report:
        from termkin.mapping.report import check_report, write_report

        check_report(report, [*inputs, output])
    read = partial(
        load, sources=source_filter or (), types=type_filter or (), language=language, refresh=refresh
    )
    ontologies = [read(to[0], edges=edges), *map(read, to[1:])]
    mapper = Mapper(
        ontologies,
        method=method,
        model=model,
        under=under or (),
        prefer=prefer or (),
        known=known or (),
        pooling=pooling,
        device=device,
        cluster=cluster,
    )
    contexts = table.frame[context] if context else None
    mappings = mapper.map(
        table.texts, context=contexts, top=top, min_confidence=min_confidence, min_score=min_score
    )
    write_mappings(
        mappings,
        output,
        table=table.frame,
        format=format,
        code_column=code_column,
        source_vocabulary=source_vocabulary,
        vocabularies=vocabularies_of(mappings, mapper.ontology),
    )
    if report:
        write_report(mappings, mapper.ontology, report)
    rows, releases = counted(len(mappings), "row"), releases_of(mappings.sources)
    log.info("Mapped %s to %s: %s", rows, releases, tally(mappings.counts()))
