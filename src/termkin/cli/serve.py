"""`termkin serve`."""

from functools import partial
from pathlib import Path

from click import command

from termkin.cli import options
from termkin.errors import needs_extra


@command()
@options.to
@options.host
@options.port(8000)
@options.token
@options.under
@options.prefer
@options.known
@options.method
@options.model
@options.device
def serve(
    to: tuple[str, ...],
    host: str,
    port: int,
    token: str | None,
    under: tuple[str, ...],
    prefer: tuple[str, ...],
    known: tuple[Path, ...],
    method: str,
    model: str | None,
    device: str,
) -> None:
    """Answer other programs over HTTP, and OpenRefine at /reconcile."""
    with needs_extra("web"):
        from termkin.web.running import listen
        from termkin.web.service import RECONCILE, service
    from termkin.comparison import Comparer
    from termkin.mapping.mapper import Mapper

    with listen(host, port, token) as listener:
        mapper = Mapper(
            to,
            method=method,
            model=model,
            under=under,
            prefer=prefer,
            known=known,
            device=device,
        )
        listener.run(
            service(mapper, partial(Comparer, method=method, model=model, device=device)), shared=RECONCILE
        )
