"""The failures that users are told about in one line, without a traceback."""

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
            f'{error.name} is not installed. In the termkin folder, run: pip install ".[{extra}]"'
        ) from error
