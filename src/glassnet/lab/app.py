"""The routes of all rooms, and the files of the page."""

import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path, PurePath

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from glassnet.auditing.report import read_report
from glassnet.core.errors import InputError
from glassnet.data.images.photos import Source
from glassnet.lab import label_page, subjects
from glassnet.lab.guard import Guard
from glassnet.lab.jobs import Jobs, blamed
from glassnet.lab.rooms import attack, digits, drive, findings, inspect, network, neuron
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.label_file import LabelFile

KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
BOUNDS = {
    "le": "may be {:,g} at most",
    "ge": "must be {:,g} at least",
    "max_length": "may have {:,} parts at most",
}


def create_app(own: subjects.Subject | None = None, report: Path | None = None) -> FastAPI:
    """`own` is the user's model, for Inspect and Break. Without it they use the built-in ones. `report` is an
    audit's JSON."""
    jobs, shelf = Jobs(), subjects.Subjects(own)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        jobs.stop()

    rooms = (
        jobs.routes(),
        subjects.routes(shelf, jobs),
        findings.routes(read_report(report) if report else None, report.parent if report else Path(), shelf),
        neuron.routes(),
        network.routes(),
        digits.routes(jobs),
        inspect.routes(shelf, jobs),
        attack.routes(shelf, jobs),
        drive.routes(jobs),
    )
    return _served(FastAPI(openapi_url=None, lifespan=lifespan), rooms, "index.html")


def create_labelling_app(file: LabelFile, shift: Shift, sources: Mapping[str, Source]) -> FastAPI:
    return _served(FastAPI(openapi_url=None), [label_page.routes(file, shift, sources)], "label.html")


def _served(app: FastAPI, rooms: Sequence[APIRouter], page: str) -> FastAPI:
    app.state.token = secrets.token_urlsafe(24)
    app.add_middleware(Guard, token=app.state.token)
    for routes in rooms:
        app.include_router(routes, prefix="/api")
    # A route for each file, so that no request ever names a path.
    for file in (*(files("glassnet.lab") / "static").iterdir(), files("glassnet.render") / "templates" / "theme.css"):
        if (kind := KINDS.get(PurePath(file.name).suffix)) and (kind != "text/html" or file.name == page):
            app.get("/" + file.name.removesuffix(page))(_serving(file.read_bytes(), kind))

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(Exception)
    def fault(_: Request, error: Exception) -> Response:
        return JSONResponse({"error": blamed(error)}, 500)

    @app.exception_handler(RequestValidationError)
    def out_of_bounds(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        what = next((part for part in reversed(first["loc"][1:]) if str(part).isidentifier()), "request").replace(
            "_", " "
        )
        bound = first.get("ctx", {})
        told = next((text.format(bound[key]) for key, text in BOUNDS.items() if key in bound), "is not valid")
        return JSONResponse({"error": f"The lab cannot take that: a value for the {what} {told}. Change it."}, 400)

    return app


def _serving(content: bytes, kind: str) -> Callable[[], Response]:
    return lambda: Response(content, media_type=kind)
