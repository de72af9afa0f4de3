"""`termkin review`."""

import getpass
import logging
import sys
from functools import partial
from pathlib import Path
from threading import Thread

from click import argument, command, option

from termkin.cli import options
from termkin.errors import InputError, needs_extra

log = logging.getLogger("termkin")


@command()
@options.to
@argument(
    "source",
    required=False,
    type=Path,
    metavar="[MAPPINGS]",
    help="Mappings, texts to map, or a review. Or drop a file on the page.",
)
@option("--output", "-o", type=Path, metavar="FILE", help="Export the review, and start no server.")
@options.format
@options.source_vocabulary
@option("--database", type=Path, metavar="FILE", help="Where decisions are saved. [default: MAPPINGS.review]")
@options.column
@option("--code-column", metavar="NAME", help="Your own codes. Rows that differ in them are decided apart.")
@options.sheet
@option("--from", "subjects", metavar="ONTOLOGY", help="For an alignment, the ontology of its subjects.")
@options.under
@options.prefer
@options.model
@option("--reviewer", metavar="NAME", help="Who is reviewing. [default: your user name]")
@options.host
@options.port(8765)
@options.token
@option("--browser/--no-browser", default=True, help="Open the page, if run in a terminal.")
def review(
    to: tuple[str, ...],
    source: Path | None,
    output: Path | None,
    format: str | None,
    source_vocabulary: str,
    database: Path | None,
    column: str | None,
    code_column: str | None,
    sheet: str | None,
    subjects: str | None,
    under: tuple[str, ...],
    prefer: tuple[str, ...],
    model: str | None,
    reviewer: str | None,
    host: str,
    port: int,
    token: str | None,
    browser: bool,
) -> None:
    """Approve and edit mappings in the browser."""
    import webbrowser

    from termkin.curation.review import Review
    from termkin.curation.review.opening import target_ontology
    from termkin.formats.mappings import check_output
    from termkin.formats.ontologies import load
    from termkin.mapping.mapper import Mapper

    def open_mapper() -> Mapper:
        return Mapper(map(target_ontology, to), under=under, prefer=prefer, model=model)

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
