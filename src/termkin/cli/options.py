"""Options that are spelled the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Option

Column = Annotated[str | None, Option(metavar="NAME", help="The column that holds the texts.")]
Device = Annotated[str, Option(metavar="NAME", help="Where torch runs: cpu, cuda, ...")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="The suffix chooses the format. [default: stdout]"),
]
