"""The command line: arguments in, results out. Commands import what they need when they run."""

import atexit
import gc
import logging
import sys
import warnings
from typing import Annotated

import typer

from termkin._version import __version__
from termkin.cli.align import align
from termkin.cli.compare import compare
from termkin.cli.dataset import dataset
from termkin.cli.evaluate import evaluate
from termkin.cli.insert import insert
from termkin.cli.map import map_texts
from termkin.cli.migrate import migrate
from termkin.cli.review import review
from termkin.cli.serve import serve
from termkin.cli.train import train
from termkin.errors import TermkinError

app = typer.Typer(
    help="Tell which biomedical terms mean the same thing.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("map")(map_texts)
for command in (align, insert, compare, review, serve, migrate, evaluate):
    app.command()(command)
app.add_typer(train, name="train")
app.add_typer(dataset, name="dataset")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"termkin {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Importing and exiting make the collector walk every library's objects, for a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("termkin")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    warnings.showwarning = lambda message, *_: log.warning("warning: %s", message)
    try:
        app(prog_name="termkin")
    except TermkinError as error:
        log.error("error: %s", error)
        sys.exit(2)
    except OSError as error:
        log.error("error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)
