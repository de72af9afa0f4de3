"""The command line: arguments in, results out. Commands import what they need when they run."""

import logging
import sys
import warnings

import typer

from termkin.errors import TermkinError

app = typer.Typer(
    help="Tell which biomedical terms mean the same thing.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    log = logging.getLogger("termkin")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_: log.warning("warning: %s", message)
    try:
        app(prog_name="termkin")
    except TermkinError as error:
        log.error("error: %s", error)
        sys.exit(2)
    except OSError as error:
        log.error("error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)
