"""The routes of the page on which new images are labelled."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from fastapi import APIRouter

from glassnet.core.errors import InputError
from glassnet.data import Frame
from glassnet.data.images.photos import Source
from glassnet.lab.schemas import Schema
from glassnet.render.pictures import data_uri
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.label_file import LabelFile

SIDE, EXAMPLE_SIDE, EXAMPLES_MOST = 900, 96, 36


class Photo(Schema):
    image: str


class Answer(Photo):
    label: int


def routes(file: LabelFile, shift: Shift, sources: Mapping[str, Source]) -> APIRouter:
    """`sources` are the images that the manifest lists, by their names there; no other can be asked for. The model's
    answer is never shown, as it would sway the label."""
    router, classes, frame = APIRouter(prefix="/label"), shift.old.classes, shift.clf.frame
    given: list[tuple[str, str]] = []  # on this page, and so open to undo
    turn = threading.Lock()

    def state() -> dict[str, Any]:
        rows = [row for row in file.rows() if row.image in sources]
        return {"waiting": [row.image for row in rows if not row.label], "total": len(rows), "undoable": len(given)}

    @router.post("/start")
    def start() -> dict[str, Any]:
        old = shift.taught.data
        firsts = dict(zip(old.labels[::-1].tolist(), old.sources[::-1], strict=True))
        shown = (
            {c: _picture(frame, s, EXAMPLE_SIDE) for c, s in firsts.items()} if len(classes) <= EXAMPLES_MOST else {}
        )
        listed = [{"name": name, "example": shown.get(c)} for c, name in enumerate(classes)]
        return {**state(), "classes": listed, "file": file.path.name}

    @router.post("/photo")
    def photo(asked: Photo) -> dict[str, str]:
        return {"picture": _picture(frame, sources[known(asked.image)], SIDE)}

    @router.post("/answer")
    def answer(asked: Answer) -> dict[str, Any]:
        if not 0 <= asked.label < len(classes):
            raise InputError(f"There is no class {asked.label}. Reload the page.")
        with turn:
            file.set(known(asked.image), classes[asked.label])
            given.append((asked.image, classes[asked.label]))
            return state()

    @router.post("/undo")
    def undo() -> dict[str, Any]:
        with turn:
            if not given:
                raise InputError("There is nothing to undo. Earlier labels can be changed in the file.")
            image, label = given.pop()
            file.set(image, "", replacing=label)
            return {**state(), "image": image}

    @router.post("/state")
    def current() -> dict[str, Any]:
        return state()

    def known(image: str) -> str:
        if image not in sources:
            raise InputError("That image is not among those to label. Reload the page.")
        return image

    return router


def _picture(frame: Frame, source: Source, side: int) -> str:
    return data_uri(np.asarray(frame.open(source).convert("RGB")), side)
