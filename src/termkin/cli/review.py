"""`termkin review`."""

import getpass
import logging
import sys
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from termkin.cli.listening import LOOPBACK, Host, Port, Token
from termkin.cli.options import Column, Format, Model, Prefer, Sheet, To, Under
from termkin.errors import InputError, needs_extra

log = logging.getLogger("termkin")


def review(
    to: To,
    source: Annotated[
        Path | None,
        Argument(
            metavar="[MAPPINGS]", help="Mappings, texts to map, or a review. Or drop a file on the page."
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Export the review, and start no server.")
    ] = None,
    format: Format = None,
    source_vocabulary: Annotated[
        str, Option(metavar="NAME", help="Your vocabulary's id, for OMOP output.")
    ] = "termkin",
    database: Annotated[
        Path | None, Option(metavar="FILE", help="Where decisions are saved. [default: MAPPINGS.review]")
    ] = None,
    column: Column = None,
    code_column: Annotated[
        str | None, Option(metavar="NAME", help="Your own codes. Rows that differ in them are decided apart.")
    ] = None,
    sheet: Sheet = None,
    subjects: Annotated[
        str | None,
        Option("--from", metavar="ONTOLOGY", help="For an alignment, the ontology of its subjects."),
    ] = None,
    under: Under = None,
    prefer: Prefer = None,
    model: Model = None,
    reviewer: Annotated[
        str | None, Option(metavar="NAME", help="Who is reviewing. [default: your user name]")
    ] = None,
    host: Host = LOOPBACK,
    port: Port = 8765,
    token: Token = None,
    browser: Annotated[bool, Option(help="Open the page, if run in a terminal.")] = True,
) -> None:
    """Approve and edit mappings in the browser."""
    import webbrowser

    from termkin.curation.review import Review
    from termkin.curation.review.opening import target_ontology
    from termkin.formats.mappings import check_output
    from termkin.formats.ontologies import load
    from termkin.mapping.mapper import Mapper

    def open_mapper() -> Mapper:
        return Mapper(map(target_ontology, to), under=under or (), prefer=prefer or (), model=model)

    def opener(mapper: Mapper) -> partial[Review]:
        return partial(
            Review,
            mapper=mapper,
            path=database,
            column=column,
            code_column=code_column,
            sheet=sheet,
            subjects=load(subjects) if subjects else None,
        )

    if source is None and (output or format or database):
        raise InputError("name the mappings or the review that this is about")
    if source and not source.exists():
        raise InputError(f"{source}: no such file")
    if source and (output or format):
        check_output(output, [source, database, subjects, model, *to], format)
        with opener(open_mapper())(source) as opened:
            opened.export(output, format, source_vocabulary=source_vocabulary)
            log.info(
                "Exported %(approved)d approved, %(none fits)d none fits and %(open)d to do",
                opened.board.counts(),
            )
        return

    with needs_extra("web"):
        from termkin.web.review import Desk, review_app
        from termkin.web.running import listen
    with listen(host, port, token) as listener:
        mapper = open_mapper()
        with Desk(opener(mapper), Path.cwd()) as desk:
            if source:
                desk.open(source)
            # With a token there may be several people, so the page asks each for a name.
            app = review_app(desk, mapper, reviewer or (None if token else _user_name()))
            if browser and sys.stderr.isatty() and not token:  # Others can read a browser's command line.
                Thread(target=webbrowser.open, args=(listener.url,), daemon=True).start()
            listener.run(app)


def _user_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have none.
        return None
