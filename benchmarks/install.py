"""The size of a fresh environment with the core install, beside one with text2term."""

import subprocess
import sys
import tempfile
import venv
from importlib.metadata import distributions
from pathlib import Path

from accuracy import heading, line
from speed import PEER

ROOT = Path(__file__).parents[1]


def megabytes(requirement: str | Path, installer: str) -> tuple[str, dict[str, float]]:
    """In all, as `du` counts them, and of each package's files. pip adds itself and bytecode."""
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=installer == "pip", symlinks=True)
        python = Path(folder, "bin", "python")
        install = {
            "pip": [python, "-m", "pip", "install", "--disable-pip-version-check"],
            "uv": [sys.executable, "-m", "uv", "pip", "install", "--python", python],
        }[installer]
        subprocess.run([*install, "--quiet", requirement], check=True)
        packages = distributions(path=[str(site) for site in Path(folder).glob("lib/*/site-packages")])
        sizes = {
            each.name: sum(file.locate().stat().st_size for file in each.files) / 2**20 for each in packages
        }
        return subprocess.check_output(["du", "-sm", folder], text=True).split()[0], sizes


if __name__ == "__main__":
    heading("Install", "With pip", "With uv", "Largest packages with pip, in MB")
    for name, requirement in (("termkin", ROOT), ("text2term", PEER)):
        (pip, sizes), (uv, _) = (megabytes(requirement, installer) for installer in ("pip", "uv"))
        largest = sorted(sizes, key=sizes.get, reverse=True)[:6]
        line(name, f"{pip} MB", f"{uv} MB", ", ".join(f"{each} {sizes[each]:.0f}" for each in largest))
