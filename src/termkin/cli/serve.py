"""`termkin serve`."""

from functools import partial

from termkin.cli.listening import LOOPBACK, Host, Port, Token
from termkin.cli.options import Device, Known, Method, Model, Prefer, To, Under
from termkin.errors import needs_extra


def serve(
    to: To,
    host: Host = LOOPBACK,
    port: Port = 8000,
    token: Token = None,
    under: Under = None,
    prefer: Prefer = None,
    known: Known = None,
    method: Method = "default",
    model: Model = None,
    device: Device = "cpu",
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
            under=under or (),
            prefer=prefer or (),
            known=known or (),
            device=device,
        )
        listener.run(
            service(mapper, partial(Comparer, method=method, model=model, device=device)), shared=RECONCILE
        )
