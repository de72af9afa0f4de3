"""`termkin map`."""

import logging
import os
import sys
from functools import partial
from pathlib import Path

from click import argument, command, option

from termkin.cli import options
from termkin.errors import InputError

log = logging.getLogger("termkin")


@command("map")
@options.to
@argument(
    "source", required=False, metavar="[INPUT]", help="A table or a list of texts; - is standard input."
)
@option("--text", multiple=True, metavar="TEXT", help="A text to map, in place of INPUT.")
@options.output
@options.column
@options.sheet
@option("--context", metavar="COLUMN", help="Descriptions that settle an ambiguous name.")
@options.top
@options.min_confidence("Below this, none fits; 0 never abstains. [default: 0.05]")
@options.min_score
@options.under
@options.prefer
@options.known
@options.method
@options.model
@options.pooling
@options.device
@options.cluster
@options.format
@option("--code-column", metavar="NAME", help="Your own codes, for SSSOM, FHIR, OMOP and text2term output.")
@options.source_vocabulary
@option("--report", type=Path, metavar="FILE", help="Also write an HTML summary.")
@option("--edges", type=Path, metavar="FILE", help="The edge table of the first ontology's term table.")
@option(
    "--source",
    "source_filter",
    multiple=True,
    metavar="NAME",
    help="Of UMLS or OMOP, read only this vocabulary.",
)
@option(
    "--type", "type_filter", multiple=True, metavar="NAME", help="Read only this semantic type or domain."
)
@option("--language", metavar="CODE", help="The language of the names. [default: en]")
@option("--refresh", is_flag=True, help="Download the ontology's newest release.")
def map_texts(
    to: tuple[str, ...],
    source: str | None,
    text: tuple[str, ...],
    output: Path | None,
    column: str | None,
    sheet: str | None,
    context: str | None,
    top: int,
    min_confidence: float | None,
    min_score: float | None,
    under: tuple[str, ...],
    prefer: tuple[str, ...],
    known: tuple[Path, ...],
    method: str,
    model: str | None,
    pooling: str | None,
    device: str,
    cluster: str | None,
    format: str | None,
    code_column: str | None,
    source_vocabulary: str,
    report: Path | None,
    edges: Path | None,
    source_filter: tuple[str, ...],
    type_filter: tuple[str, ...],
    language: str | None,
    refresh: bool,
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
        TextTable(pl.DataFrame({"text": list(text)}), "text")
        if text
        else read_texts(source, column=column, sheet=sheet)
    )
    context, code_column = (
        name and require_column(table.frame, name, source) for name in (context, code_column)
    )
    inputs = [None if text else source, *to, *known, edges, model]
    check_output(output, inputs, format, rows=len(table.frame))
    if report:
        from termkin.mapping.report import check_report, write_report

        check_report(report, [*inputs, output])
    read = partial(load, sources=source_filter, types=type_filter, language=language, refresh=refresh)
    ontologies = [read(to[0], edges=edges), *map(read, to[1:])]
    mapper = Mapper(
        ontologies,
        method=method,
        model=model,
        under=under,
        prefer=prefer,
        known=known,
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
