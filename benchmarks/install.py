"""The size of a fresh environment with the core install, beside one with text2term."""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from accuracy import heading, line
from speed import PEER

ROOT = Path(__file__).parents[1]


def megabytes(requirement: str | Path, installer: str) -> str:
    """As `du` counts them. pip adds itself and bytecode, and uv neither."""
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=installer == "pip", symlinks=True)
        python = Path(folder, "bin", "python")
        install = {
            "pip": [python, "-m", "pip", "install", "--disable-pip-version-check"],
            "uv": [sys.executable, "-m", "uv", "pip", "install", "--python", python],
        }[installer]
        subprocess.run([*install, "--quiet", requirement], check=True)
        return subprocess.check_output(["du", "-sm", folder], text=True).split()[0]


if __name__ == "__main__":
    heading("Install", "With pip", "With uv")
    for name, requirement in (("termkin", ROOT), ("text2term", PEER)):
        line(name, *(f"{megabytes(requirement, installer)} MB" for installer in ("pip", "uv")))
