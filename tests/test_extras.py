"""A missing extra names a command that installs it. .ci/installs runs that command."""

import re
import sys
from importlib import import_module

import pytest

from termkin.errors import MissingExtraError, needs_extra


def test_the_command_names_this_interpreter_and_the_extras_own_packages():
    with pytest.raises(MissingExtraError, match="absent is not installed") as error, needs_extra("hub"):
        import_module("absent")
    installer, _, requirements = str(error.value).partition(sys.executable)
    assert "run: " in installer
    assert re.findall(r'"([\w-]+)[<>=]', requirements) == ["huggingface-hub", "torch", "transformers"]
