"""The options of the commands that start a server."""

from typing import Annotated

from typer import Option

LOOPBACK = "127.0.0.1"

Host = Annotated[str, Option(metavar="ADDRESS", help="Where to listen. Any but loopback needs --token.")]
Port = Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]
Token = Annotated[
    str | None, Option(metavar="SECRET", envvar="TERMKIN_TOKEN", help="What every request must carry.")
]
