"""What the page asks of the server."""

import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, StringConstraints
from starlette.background import BackgroundTask

from termkin.curation.review import ConflictError, Edit, Listing, Seen
from termkin.curation.review.database import is_database
from termkin.curation.review.review import Outcome
from termkin.curation.terms import Hit, TermDetails, TermSearch, term_details
from termkin.errors import InputError, TermkinError
from termkin.formats.files import MAX_FILE_BYTES, MEGABYTE
from termkin.formats.mappings.writing import usual_suffix
from termkin.formats.naming import releases_of
from termkin.formats.tables.columns import ColumnError
from termkin.mapping.mapper import Mapper
from termkin.web.review import views
from termkin.web.review.desk import Desk
from termkin.web.running import new_app

MAX_LISTED = 300_000  # Browsers cannot scroll much further.
MAX_ROWS = 200
MAX_COMMENT = 5000
_STATIC = Path(__file__).with_name("static")

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Item = Annotated[int, Field(ge=0, lt=1 << 32)]
Words = Annotated[str, Query(max_length=500)]


@dataclass(frozen=True)
class SeenRow(Seen):
    item: Item
    version: Item


class Signed(BaseModel):
    reviewer: Name


class Decision(Signed):
    """Of the `items` that were not `seen`, only those still in the `listing` are changed."""

    edit: Edit
    items: list[Item]
    seen: list[SeenRow] = []
    listing: Listing | None = None
    through: Annotated[int, Field(ge=-1, lt=1 << 62)] = -1


def review_app(desk: Desk, mapper: Mapper, reviewer: str | None) -> FastAPI:
    """`reviewer` is the name that the page begins with."""
    app, terms = new_app("The review"), TermSearch(mapper)
    app.mount("/static", StaticFiles(directory=_STATIC))
    began = int(time.time() * 1000)  # So that revisions go on rising after a restart.

    async def urgent() -> AsyncIterator[None]:
        with desk.review.pace.urgent():
            yield

    quick = APIRouter(prefix="/api", dependencies=[Depends(urgent)])

    def status(asker: str, items: list[int]) -> views.Json:
        review = desk.review
        board, kinds = review.board, review.board.history.actions["kind"]
        turns = {"undo": board.history.to_undo(asker), "redo": board.history.to_redo(asker)}
        return {
            "revision": began + board.revision,
            "counts": board.counts(),
            "rows": views.rows(review, board, items) if items else [],
        } | {name: action and kinds[action - 1] for name, action in turns.items()}

    def checked(items: list[int]) -> list[int]:
        desk.review.check_items(pl.Series(items, dtype=pl.Int64))
        return items

    def answer(outcome: Outcome, asker: str, items: list[int]) -> JSONResponse:
        done = vars(outcome) | {"changed": len(outcome.changed), "first": outcome.changed[:1]}
        response = JSONResponse(status(asker, items[:MAX_ROWS]) | done)
        desk.wake()
        return response

    @app.exception_handler(ConflictError)
    def conflict(_: Request, error: ConflictError) -> JSONResponse:
        theirs = views.rows(desk.review, desk.review.board, error.items[:5])
        found = {"items": error.items, "through": error.through, "rows": theirs}
        return JSONResponse({"detail": str(error)} | found, 409)

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/api/about")
    def about() -> views.Json:
        review = desk.opened
        return {
            "ontology": releases_of(mapper.ontology.sources),
            "reviewer": reviewer,
            "name": review and review.name,
            "database": review and review.path.name,
        }

    @app.post("/api/upload", max_body_size=MAX_FILE_BYTES)
    async def upload(request: Request, name: Words, column: Words = "", sheet: Words = "") -> JSONResponse:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, re.sub(r"[^\w .()+,-]", "_", name)[-60:].strip(". ") or "dropped")
            with source.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            try:
                if is_database(source):
                    raise InputError(
                        f"{source}: open a review where it lies, with termkin review {source.name}"
                    )
                choices = {key: value for key, value in (("column", column), ("sheet", sheet)) if value}
                await run_in_threadpool(desk.open_dropped, source, **choices)
            except TermkinError as error:
                columns = error.columns if isinstance(error, ColumnError) else None
                return JSONResponse(
                    {"detail": str(error).replace(str(source), source.name), "columns": columns}, 400
                )
        return JSONResponse({})

    @quick.get("/items")
    def listed(listing: Annotated[Listing, Depends()]) -> JSONResponse:
        board = desk.review.board
        items = listing.items(board)
        return JSONResponse(
            {"items": items.head(MAX_LISTED).to_list(), "total": len(items), "statuses": board.statuses()}
        )

    @quick.get("/rows")
    def rows(
        item: Annotated[list[Item], Query(default_factory=list, max_length=MAX_ROWS)], reviewer: Words = ""
    ) -> JSONResponse:
        return JSONResponse(status(reviewer.strip(), checked(item)))

    @quick.get("/rows/{item}")
    def detail(item: Item) -> JSONResponse:
        board = desk.review.board
        return JSONResponse(
            views.detail(desk.review, board, *checked([item])) | {"revision": began + board.revision}
        )

    @quick.get("/search")
    def search(text: Words) -> list[Hit]:
        return terms.search(text, limit=20)

    @quick.get("/term")
    def term(id: Words) -> TermDetails:
        return term_details(mapper.ontology, id)

    @quick.post("/decisions", max_body_size=32 * MEGABYTE)
    def decide(decision: Decision) -> JSONResponse:
        if len(decision.edit.comment) > MAX_COMMENT:
            raise InputError(f"a comment is past the limit of {MAX_COMMENT:,} characters")
        outcome = desk.review.decide(**dict(decision))
        return answer(outcome, decision.reviewer, [row.item for row in decision.seen])

    @quick.post("/{turn}")
    def undo_or_redo(turn: Literal["undo", "redo"], signed: Signed) -> JSONResponse:
        outcome = (desk.review.undo if turn == "undo" else desk.review.redo)(signed.reviewer)
        return answer(outcome, signed.reviewer, outcome.changed)

    @app.get("/api/export")
    def export(format: Words, vocabulary: Words = "") -> FileResponse:
        name = f"{desk.review.name.partition('.')[0]}-reviewed{usual_suffix(format)}"
        folder = Path(tempfile.mkdtemp())
        try:
            desk.review.export(folder / name, format, source_vocabulary=vocabulary or "termkin")
        except BaseException:
            shutil.rmtree(folder)
            raise
        return FileResponse(folder / name, filename=name, background=BackgroundTask(shutil.rmtree, folder))

    app.include_router(quick)
    return app
