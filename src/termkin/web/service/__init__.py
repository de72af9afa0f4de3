"""The service that other programs call."""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, HTMLResponse

from termkin.comparison import Comparer
from termkin.mapping.mapper import Mapper
from termkin.web.running import new_app
from termkin.web.service.api import api_routes
from termkin.web.service.backend import TEMPLATES, Backend, pages
from termkin.web.service.reconciliation import RECONCILE, reconciliation_routes

__all__ = ["RECONCILE", "service"]


def service(mapper: Mapper, new_comparer: Callable[..., Comparer] = Comparer) -> FastAPI:
    """`new_comparer` takes `via`, and is called when the first comparison is asked for."""
    backend = Backend(mapper)
    app = new_app("The termkin service", description=f"Maps texts to {backend.releases}.")
    app.include_router(api_routes(backend, cache(lambda via: new_comparer(via=mapper if via else None))))
    app.include_router(reconciliation_routes(backend))

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    def documentation(request: Request) -> HTMLResponse:
        return pages.TemplateResponse(request, "docs.html", {"api": app.openapi(), "fields": fields})

    @app.get("/style.css", include_in_schema=False)
    def style() -> FileResponse:
        return FileResponse(TEMPLATES / "style.css")

    def fields(operation: dict[str, Any]) -> list[dict[str, Any]]:
        """An operation's parameters, and the fields of its body in the same form."""
        found = list(operation.get("parameters", ()))
        for content in operation.get("requestBody", {}).get("content", {}).values():
            body = app.openapi()["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]
            found += [
                {"name": name, "required": name in body["required"], "schema": schema}
                for name, schema in body["properties"].items()
            ]
        return sorted(found, key=lambda field: not field["required"])

    return app
