"""The routes of the Reconciliation API 0.2, which OpenRefine speaks."""

from typing import Annotated

import fastapi
from fastapi import APIRouter, Form, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter, ValidationError

from termkin._version import __version__
from termkin.formats.naming import source_iri
from termkin.web.service.backend import MAX_TEXTS, Backend, Text, pages
from termkin.web.service.queries import ANY_TERM, CONTEXT, Json, Query, reconcile

RECONCILE = "/reconcile"
_BATCH_SIZE = 50
_SUGGESTIONS = 10
_QUERIES = TypeAdapter(dict[str, Query])
_EXAMPLE = 'A batch, such as {"q0": {"query": "asthma"}}.'


def reconciliation_routes(backend: Backend) -> APIRouter:
    routes = APIRouter(prefix=RECONCILE, tags=["Reconciliation API 0.2"])

    @routes.get("")
    def manifest(
        request: Request, queries: Annotated[str | None, fastapi.Query(description=_EXAMPLE)] = None
    ) -> Json:
        """The service's manifest or, with queries, their candidates."""
        if queries is not None:
            return query(queries)
        service = str(request.url_for("manifest"))
        preview = f"{service}/preview?id={{{{id}}}}"
        return {
            "versions": ["0.2"],
            "name": f"termkin: {backend.releases}",
            "serviceVersion": __version__,
            "identifierSpace": source_iri(backend.ontology.sources[0]),
            "schemaSpace": "http://www.w3.org/2002/07/owl#Class",
            "defaultTypes": [ANY_TERM],
            "batchSize": _BATCH_SIZE,
            "view": {"url": preview},
            "preview": {"url": preview, "width": 440, "height": 220},
            "suggest": {
                kind: {"service_url": service, "service_path": f"/suggest/{kind}"}
                for kind in ("entity", "type", "property")
            },
        }

    @routes.post("")
    def query(queries: Annotated[str, Form(description=_EXAMPLE)]) -> Json:
        """The candidates for each query."""
        try:
            batch = _QUERIES.validate_json(queries)
        except ValidationError as error:
            faults = [fault | {"loc": ("queries", *fault["loc"])} for fault in error.errors()]
            raise RequestValidationError(faults) from error
        if len(batch) > MAX_TEXTS:
            raise HTTPException(413, f"a batch holds at most {MAX_TEXTS:,} queries")
        return reconcile(batch, backend)

    @routes.get("/suggest/entity")
    @routes.get("/suggest/type", name="suggest_branches")
    def suggest_terms(prefix: Text = "", cursor: Annotated[int, fastapi.Query(ge=0)] = 0) -> Json:
        """Terms as their name is typed. As a type, a term stands for its branch."""
        hits = backend.terms.search(prefix, cursor + _SUGGESTIONS)[cursor:]
        result = [{"id": hit.id, "name": hit.label, "description": hit.definition or ""} for hit in hits]
        return {"prefix": prefix, "result": result}

    @routes.get("/suggest/property")
    def suggest_properties(prefix: Text = "", cursor: int = 0) -> Json:
        """The one property, whatever the prefix: a description that settles an ambiguous name."""
        return {"prefix": prefix, "result": [CONTEXT][cursor:]}

    @routes.get("/preview", response_class=HTMLResponse)
    def preview(request: Request, id: Text) -> HTMLResponse:
        """A small page about a term."""
        return pages.TemplateResponse(request, "preview.html", {"term": backend.details(id)})

    return routes
