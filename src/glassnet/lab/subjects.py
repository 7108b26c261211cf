"""The models that Inspect and Break work on, each with its photos."""

import copy
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from torch import Tensor

from glassnet.attribution import METHODS, default_method
from glassnet.auditing.provenance import of_classifier
from glassnet.core.errors import InputError, Unsupported, choose
from glassnet.data import Data, ImageStore, read_data
from glassnet.data.images.photos import Source, Unreadable
from glassnet.data.images.store import announce_skipped
from glassnet.lab.built_in import on_grounds
from glassnet.lab.jobs import AT_ONCE, Jobs
from glassnet.lab.schemas import Schema
from glassnet.lab.sessions import SessionStore
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.class_order import match_classes
from glassnet.render.pictures import data_uri, picture, short

MOST_ROWS, PAGE = 2000, 12
BUILT_IN = {"honest": "An honest model", "cheat": "A model that learned the ground"}


@dataclass(frozen=True)
class Upload:
    pixels: Tensor  # C x H x W
    file: str
    label: int | None
    cropped: bool


class Subject:
    def __init__(self, clf: Classifier, data: Data | None = None) -> None:
        clf.require_classes("The lab")
        self.classes, self.frame, self.name, self._original = clf.classes, clf.frame, clf.name, clf
        self.images: ImageStore | None = None
        if data is not None:
            scored = match_classes(clf, read_data(data).scored())
            self.images = ImageStore.of(scored[np.sort(scored.shuffled_rows(0)[:MOST_ROWS])], clf.frame)
            announce_skipped(self.images.data.skipped)
        self._idle, self._turns = list[Classifier](), threading.Semaphore(AT_ONCE + 1)
        self.uploads, self._ranked = SessionStore[Upload]("photo", 32), list[tuple[int, int]]()

    @contextmanager
    def borrowed(self) -> Iterator[Classifier]:
        """A classifier sets hooks on its model, so each thread needs its own. Jobs never hold them all."""
        with self._turns:
            try:
                clf = self._idle.pop()
            except IndexError:
                clf = copy.deepcopy(self._original)
            try:
                yield clf
            finally:
                self._idle.append(clf)

    def row(self, photo: str) -> int | None:
        """A photo's name is its row in the data, or what its upload was called."""
        found = self.images is not None and photo.isdecimal() and int(photo) < len(self.images)
        return int(photo) if found else None

    def pixels(self, photo: str) -> Tensor:
        """C x H x W."""
        row = self.row(photo)
        return (
            self.uploads[photo].pixels if self.images is None or row is None else self.images.pixels(np.array([row]))[0]
        )

    def label(self, photo: str) -> int | None:
        row = self.row(photo)
        return self.uploads[photo].label if self.images is None or row is None else int(self.images.data.labels[row])

    def describe(self, photo: str) -> str:
        if self.images is None or (row := self.row(photo)) is None:
            file, cropped = self.uploads[photo].file, self.uploads[photo].cropped
        else:
            file, cropped = str(self.images.data.names[row]), self._crops(self.images.data.sources[row])
        label = "" if (found := self.label(photo)) is None else f"Labelled {short(self.classes[found])}."
        return " ".join(filter(None, [label, file, "The model sees only the middle of this photo." * cropped]))

    def _crops(self, source: Source) -> bool:
        left, top, right, bottom = self.frame.window(self.frame.open(source).size[::-1])
        return (min(right, 1) - max(left, 0)) * (min(bottom, 1) - max(top, 0)) < 0.98

    def add(self, source: Source, file: str = "", label: str | None = None) -> str:
        known = None if label is None else self._original.class_index.find(label)
        return self.uploads.add(Upload(self._original.pixels(source)[0], file, known, self._crops(source)))

    def adopt(self, other: "Subject", photo: str) -> str:
        """Another model's photo. One that this model's data has too keeps its mask."""
        pixels, label = other.pixels(photo), other.label(photo)
        if self.row(photo) is not None and torch.equal(pixels, self.pixels(photo)):
            return photo
        return self.add(picture(pixels.numpy()), label=None if label is None else other.classes[label])

    def upload(self, content: bytes) -> str:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "photo")).write_bytes(content)
            try:
                return self.add(path)
            except Unreadable as error:
                raise InputError(f"Cannot read that file: {error.reason}. Choose a JPEG, PNG or HEIC photo.") from error

    def sample(self) -> str:
        """A photo to start with: of the first few, one that the model gets right, and is not too sure of."""
        if self.images is None:
            from skimage import data

            return self.add(data.coffee())
        rows = self.images.data.shuffled_rows(0)[:PAGE]
        with self.borrowed() as clf:
            belief = (
                clf.logits(self.images.pixels(rows))
                .softmax(1)
                .numpy()[np.arange(len(rows)), self.images.data.labels[rows]]
            )
        return str(rows[np.abs(belief - 0.9).argmin()])

    @cached_property
    def sha256(self) -> str | None:
        return of_classifier(self._original)

    @cached_property
    def about(self) -> dict[str, Any]:
        with self.borrowed() as clf:
            methods = [name for name in METHODS if _suits(clf, name)]
            found = {"methods": methods, "method": default_method(clf), "gradients": clf.has_gradients}
        return {**found, "classes": [short(name) for name in self.classes], "size": self.frame.size}

    def gallery(self, page: int) -> dict[str, Any]:
        """The mistakes first, the surest of them at the front; then the right answers, the least sure first."""
        if self.images is None:
            return {"photos": [], "count": 0, "mistakes": 0}
        labels = self.images.data.labels
        if not self._ranked:
            with self.borrowed() as clf:
                sureness, said = (part.numpy() for part in torch.from_numpy(clf.score(self.images)).softmax(1).max(1))
            order = np.argsort(np.where(said == labels, sureness, -sureness), kind="stable")
            self._ranked = list(zip(order.tolist(), said[order].tolist(), strict=True))
        photos = [
            {
                "photo": str(row),
                "picture": data_uri(picture(self.pixels(str(row)).numpy()), side=128),
                "label": short(self.classes[labels[row]]),
                "said": short(self.classes[said]),
                "right": bool(said == labels[row]),
            }
            for row, said in self._ranked[page * PAGE :][:PAGE]
        ]
        mistakes = sum(int(said != labels[row]) for row, said in self._ranked)
        return {"photos": photos, "count": len(labels), "mistakes": mistakes, "pages": -(-len(labels) // PAGE)}


def _suits(clf: Classifier, method: str) -> bool:
    try:
        METHODS[method].needs(clf)
    except Unsupported:
        return False
    return True


class Subjects:
    def __init__(self, own: Subject | None) -> None:
        self.titles = {"own": Path(own.name).name} if own else BUILT_IN
        self._open = {"own": own} if own else {}

    def open(self, name: str) -> Subject:
        choose(self.titles, name, "model")
        if name not in self._open:
            self._open.setdefault(name, Subject(*on_grounds(honest=name == "honest")))
        return self._open[name]

    def __getitem__(self, name: str) -> Subject:
        if name not in self._open:
            raise InputError(f"The model {name!r} is not open. Reload the page.")
        return self._open[name]


class Photo(Schema):
    model: str
    photo: Annotated[str, Field(max_length=40)]


class Page(Schema):
    page: Annotated[int, Field(ge=0, le=MOST_ROWS)] = 0


def routes(subjects: Subjects, jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/models")

    @router.post("")
    def titles() -> dict[str, str]:
        return subjects.titles

    @router.post("/photo")
    def describe(asked: Photo) -> str:
        return subjects[asked.model].describe(asked.photo)

    @router.post("/{name}/adopt")
    def adopt(name: str, asked: Photo) -> dict[str, str]:
        return {"photo": subjects[name].adopt(subjects[asked.model], asked.photo)}

    @router.post("/{name}")
    def open_model(name: str) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            subject = subjects.open(name)
            return {**subject.about, "sample": subject.sample()}

        return jobs.start("Preparing the model", work)

    @router.post("/{name}/gallery")
    def gallery(name: str, asked: Page) -> dict[str, Any]:
        return jobs.start("Scoring", lambda: subjects[name].gallery(asked.page))

    @router.post("/{name}/photos")
    async def upload(name: str, request: Request) -> dict[str, str]:
        return {"photo": await run_in_threadpool(subjects[name].upload, await request.body())}

    return router
