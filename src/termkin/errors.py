"""The failures that users are told about in one line, without a traceback."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class TermkinError(Exception):
    """Something that the user can put right."""


class InputError(TermkinError, ValueError):
    """A file or argument cannot be used. The message names it and the cause."""


class MissingExtraError(TermkinError, ImportError):
    """An optional dependency is not installed."""


class TermkinWarning(UserWarning):
    """Part of an input was skipped, and the rest was used."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that a missing one names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. To add termkin's {extra} extra, run: {_install_command(extra)}"
        ) from error


def _install_command(extra: str) -> str:
    """It names the extra's own packages: termkin is on no index, and its clone or wheel may be gone."""
    from importlib.metadata import requires
    from importlib.util import find_spec
    from subprocess import list2cmdline

    python = list2cmdline([sys.executable])
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    lines = (line.partition(";") for line in requires("termkin") or ())
    packages = (f'"{package}"' for package, _, marker in lines if extra in re.findall(r"\w+", marker))
    return " ".join([installer, *packages])
