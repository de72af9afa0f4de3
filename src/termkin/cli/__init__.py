"""The command line: arguments in, results out. Commands import what they need when they run."""

import atexit
import gc
import logging
import sys
import warnings

import click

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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order given, and not the alphabet's."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)  # Click's 1 would look like a crash.


@click.group(
    cls=_Commands,
    commands=[map_texts, align, insert, compare, review, serve, migrate, evaluate, train, dataset],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(__version__, message="termkin %(version)s")
def app() -> None:
    """Tell which biomedical terms mean the same thing."""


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
