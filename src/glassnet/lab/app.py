"""The routes of all rooms, and the files of the page."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from glassnet.core.errors import InputError
from glassnet.data.images.photos import Source
from glassnet.lab import label_page, subjects
from glassnet.lab.guard import Guard
from glassnet.lab.jobs import Jobs
from glassnet.lab.rooms import attack, digits, drive, inspect, network, neuron
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.label_file import LabelFile

KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(own: subjects.Subject | None = None) -> FastAPI:
    """`own` is the user's model, for Inspect and Break. Without it they use the built-in ones."""
    jobs, shelf = Jobs(), subjects.Subjects(own)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        jobs.stop()

    rooms = (
        jobs.routes(),
        subjects.routes(shelf, jobs),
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
    app.add_middleware(Guard)
    for routes in rooms:
        app.include_router(routes, prefix="/api")
    # A route for each file, so that no request ever names a path.
    for file in (*(files("glassnet.lab") / "static").iterdir(), files("glassnet.render") / "templates" / "theme.css"):
        if (kind := KINDS.get(PurePath(file.name).suffix)) and (kind != "text/html" or file.name == page):
            app.get("/" + file.name.removesuffix(page))(_serving(file.read_bytes(), kind))

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def out_of_bounds(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"error": f"{'.'.join(map(str, first['loc'][1:])) or 'The request'}: {first['msg']}."}, 400)

    return app


def _serving(content: bytes, kind: str) -> Callable[[], Response]:
    return lambda: Response(content, media_type=kind)
