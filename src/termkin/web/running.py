"""Making an app, and running it behind the guard."""

import contextlib
import ipaddress
import logging
import os
import re
import secrets
import socket
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from termkin._version import __version__
from termkin.errors import InputError, TermkinError, TermkinWarning
from termkin.formats.files import MEGABYTE
from termkin.web.guard import Guard

MAX_REQUEST_BYTES = 4 * MEGABYTE
_TOKEN_LENGTH = 16
_SECONDS_TO_STOP = 5


def new_app(title: str, *, description: str = "") -> FastAPI:
    """An app whose refusals are all `{"detail": "one line"}`. A route may set its own `max_body_size`."""
    # FastAPI's own documentation pages come from a CDN.
    app = FastAPI(
        title=title,
        description=description,
        version=__version__,
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_REQUEST_BYTES,
    )

    @app.exception_handler(TermkinError)
    def refuse(_: Request, error: TermkinError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def refuse_shape(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)

    return app


@dataclass(frozen=True)
class Listener:
    """An open port. `url` ends with a slash, and holds the token if there is one."""

    socket: socket.socket
    url: str
    token: str | None

    def run(self, app: FastAPI, *, shared: str | None = None) -> None:
        """Serve until interrupted. The routes under `shared` are open to pages such as OpenRefine's."""
        config = uvicorn.Config(
            Guard(app, self.token, shared),
            ws="none",
            log_level="warning",
            access_log=False,  # Addresses hold users' texts and the token.
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_STOP,
        )
        logging.getLogger("termkin").info("%s is at %s (Ctrl+C stops it)", app.title, self.url)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self.socket])


@contextlib.contextmanager
def listen(host: str, port: int, token: str | None) -> Iterator[Listener]:
    """Take the port, before any slow loading, so that a bad address is refused at once. Port 0 is any."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{host}: there is no such address") from error
    family, *_, place = min(found)  # IPv4 first.
    address = ipaddress.ip_address(place[0])
    if token:
        _check_token(token)
    elif not address.is_loopback:
        raise InputError(
            f"other machines can reach {host}, so give a secret with --token or TERMKIN_TOKEN, "
            f"such as {secrets.token_hex(_TOKEN_LENGTH)}"
        )
    try:
        server = socket.create_server(place, family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0).lower()}. "
            "Choose another with --port; 0 takes any free one"
        ) from error
    with server:
        # Otherwise every answer waits 40 ms for the client to acknowledge its headers.
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = f"[{address}]" if address.version == 6 else str(address)
        site = f"http://{socket.gethostname() if address.is_unspecified else name}:{server.getsockname()[1]}/"
        yield Listener(server, f"{site}~{token}/" if token else site, token or None)


def _check_token(token: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_.~+=-]+", token):
        raise InputError("a token stands in addresses, so it may hold only letters, digits and _ . ~ + = -")
    if len(token) < _TOKEN_LENGTH:
        message = f"a token of fewer than {_TOKEN_LENGTH} characters can be guessed"
        warnings.warn(message, TermkinWarning, stacklevel=2)
