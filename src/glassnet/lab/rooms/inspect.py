"""A photo, edited by hand, and what the model makes of it."""

from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Any, Literal

import numpy as np
import torch
from fastapi import APIRouter
from pydantic import Field
from torch import Tensor

from glassnet.attribution import explain
from glassnet.core.errors import InputError
from glassnet.data import ImageStore
from glassnet.data.images.arrays import from_arrays
from glassnet.features import dream
from glassnet.lab.jobs import Jobs
from glassnet.lab.schemas import Schema, Strokes, drawn, likeliest, shown
from glassnet.lab.sessions import SessionStore
from glassnet.lab.subjects import Photo, Subject, Subjects
from glassnet.models.masks import object_masks
from glassnet.render.pictures import data_uri, enlarged, picture, short
from glassnet.shortcuts.cues.inpainting import patch_fill, smooth_fill

DONORS = 9
PLAIN = {"white": 1.0, "grey": 0.5, "black": 0.0}
Pen = tuple[Annotated[float, Field(ge=0.01, le=0.5)], Literal["erase", "white", "grey", "black"]]  # width and paint


class Swap(Schema):
    cutout: str
    background: Annotated[int, Field(ge=0)]


class Edited(Photo):
    strokes: Strokes = Field(default_factory=list)
    pens: Annotated[list[Pen], Field(max_length=200)] = Field(default_factory=list)  # one for each stroke
    swap: Swap | None = None


class Question(Edited):
    method: str | None = None
    target: int | None = None


@dataclass(frozen=True, eq=False)
class Cutout:
    mask: np.ndarray  # the object
    backgrounds: list[tuple[str, Tensor]]


def routes(subjects: Subjects, jobs: Jobs) -> APIRouter:
    router, cutouts = APIRouter(prefix="/inspect"), SessionStore[Cutout]("cut-out", 8)

    def edited(asked: Edited) -> Tensor:
        pixels = subjects[asked.model].pixels(asked.photo)
        if asked.swap:
            cutout = cutouts[asked.swap.cutout]
            if asked.swap.background >= len(cutout.backgrounds) or cutout.mask.shape != pixels.shape[1:]:
                raise InputError("That background is not one of this photo's. Find the object again.")
            pixels = torch.where(torch.from_numpy(cutout.mask), pixels, cutout.backgrounds[asked.swap.background][1])
        for (brush, paint), run in groupby(zip(asked.strokes, asked.pens, strict=False), key=lambda each: each[1]):
            hole = drawn([stroke for stroke, _ in run], (pixels.shape[1], pixels.shape[2]), brush)
            plain = paint != "erase"
            pixels = (
                pixels.masked_fill(torch.from_numpy(hole), PLAIN[paint])
                if plain
                else smooth_fill(pixels[None], hole[None])[0]
            )
        return pixels.clamp(0, 1)

    @router.post("/predict")
    def predict(asked: Edited) -> dict[str, Any]:
        pixels = edited(asked)
        with subjects[asked.model].borrowed() as clf:
            return {"picture": shown(pixels), "answers": likeliest(clf.logits(pixels[None])[0], clf.classes)}

    @router.post("/explain")
    def heat_map(asked: Question) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            with subjects[asked.model].borrowed() as clf:
                found = explain(clf, clf.framed(edited(asked)[None]), method=asked.method, target=asked.target)
            (entry,) = found.to_dict()["maps"]
            return {**entry, "target": short(entry["target"]), "picture": data_uri(found.panels(0)[2], side=512)}

        return jobs.start("Explaining", work)

    @router.post("/dream")
    def deep_dream(asked: Edited) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            with subjects[asked.model].borrowed() as clf:
                found = dream(clf, enlarged(picture(edited(asked).numpy()), 128))
                answers = likeliest(clf.logits(clf.pixels(found.image))[0], clf.classes)
            return {"picture": data_uri(found.image, side=512), "layer": found.layer, "answers": answers}

        return jobs.start("Dreaming", work)

    @router.post("/cutout")
    def cut_out(asked: Photo) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            cutout = _cut_out(subjects[asked.model], asked.photo)
            choices = [
                {"title": name, "picture": data_uri(picture(x.numpy()), side=96)} for name, x in cutout.backgrounds
            ]
            return {"cutout": cutouts.add(cutout), "backgrounds": choices}

        return jobs.start("Finding the object", work)

    return router


def _cut_out(subject: Subject, photo: str) -> Cutout:
    """The photo's object; and as backgrounds, photos of each class with their own objects taken out."""
    pixels, images, row, cpu = subject.pixels(photo), subject.images, subject.row(photo), torch.device("cpu")
    backgrounds, own = [], None
    if images is not None:
        rows = [other for other in images.data.shuffled_rows(0) if other != row][:DONORS]
        donors = images[np.array(rows + [row] * (row is not None))]
        masks = object_masks(donors, cpu)
        own = None if row is None else masks.objects[-1]
        for i in np.flatnonzero(masks.usable[: len(rows)]):
            title = f"from a photo of {short(subject.classes[donors.data.labels[i]])}"
            backgrounds.append((title, patch_fill(donors.pixels(np.array([i])), masks.loose[[i]])[0]))
    if own is None:
        alone = from_arrays(picture(pixels.numpy())[None], np.zeros(1, dtype=int))
        own = object_masks(ImageStore.of(alone, subject.frame), cpu).objects[0]
    if not 0 < own.mean() < 1:
        raise InputError("No object stands out from the background here. Try another photo, or paint by hand.")
    return Cutout(own, backgrounds + [(name, torch.full_like(pixels, level)) for name, level in PLAIN.items()])
