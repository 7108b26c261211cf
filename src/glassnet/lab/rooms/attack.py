"""An invisible change, and a sticker."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from fastapi import APIRouter
from pydantic import Field
from torch import Tensor

from glassnet.attacks.pgd import pgd
from glassnet.attacks.search import Search
from glassnet.attacks.square import square
from glassnet.attacks.stickers.scenes import Scenes
from glassnet.attacks.stickers.search import PatchSearch, covered
from glassnet.attacks.stickers.views import viewed
from glassnet.core.errors import InputError
from glassnet.core.randomness import generator
from glassnet.lab.jobs import Jobs
from glassnet.lab.schemas import likeliest, shown
from glassnet.lab.sessions import SessionStore
from glassnet.lab.subjects import Photo, Subjects
from glassnet.models.classifier import Classifier

STICKER_STEPS = 60
VIEWS = [(angle, distance) for distance in (1, 1.5, 2, 3, 4) for angle in (0, 15, 30, 45)]  # the plainest first
Shift = Annotated[float, Field(ge=-1, le=1)]


class Budget(Photo):
    levels: Annotated[int, Field(ge=0, le=64)]  # of 255


class Sticking(Photo):
    area: Annotated[float, Field(ge=0.01, le=0.3)] = 0.1  # of the picture


class Aim(Sticking):
    target: int | None = None  # by default the runner-up


class Scene(Sticking):
    sticker: str | None = None  # one that the search found; else a square of random inks in the middle
    shift: tuple[Shift, Shift] = (0, 0)  # right and down, as shares of the picture
    angle: Annotated[float, Field(ge=0, le=60)] = 0
    distance: Annotated[float, Field(ge=1, le=6)] = 1


@dataclass(frozen=True, eq=False)
class Found:
    paint: Tensor  # C x H x W
    alpha: Tensor  # H x W


def routes(subjects: Subjects, jobs: Jobs) -> APIRouter:
    router, stickers = APIRouter(prefix="/break"), SessionStore[Found]("sticker", 16)

    @router.post("/attack")
    def invisible(asked: Budget) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            pixels, epsilon = subjects[asked.model].pixels(asked.photo), asked.levels / 255
            with subjects[asked.model].borrowed() as clf:
                changed = _best_try(clf, pixels, epsilon) if epsilon else pixels
                before, after = (
                    likeliest(logits, clf.classes) for logits in clf.logits(torch.stack([pixels, changed]))
                )
            pictures = {"original": pixels, "changed": changed, "change": 0.5 + (changed - pixels) / (2 * epsilon or 1)}
            label, old, new = subjects[asked.model].label(asked.photo), before[0]["index"], after[0]["index"]
            right = label in (None, old)
            return {
                "outcome": ("holds" if new == old else "fooled") if right else "corrected" if new == label else "wrong",
                "before": before,
                "answers": after,
                **{k: shown(v) for k, v in pictures.items()},
            }

        return jobs.start("Attacking", work)

    @router.post("/view")
    def view(asked: Scene) -> dict[str, Any]:
        pixels = subjects[asked.model].pixels(asked.photo)
        with subjects[asked.model].borrowed() as clf:
            fitting = _fitting(clf, pixels, 0)
            sticker = stickers[asked.sticker] if asked.sticker else _random_square(fitting, asked.area)
            if sticker.paint.shape != pixels.shape:
                raise InputError("That sticker was made for another model. Search again.")
            paint, alpha = _shifted(sticker.paint, asked.shift), _shifted(sticker.alpha, asked.shift)
            worn = fitting.scenes.wearing(paint, alpha, np.array([0]))
            seen = _seen(worn, asked.angle, asked.distance)
            return {
                "worn": shown(worn[0]),
                "seen": shown(seen[0]),
                "answers": likeliest(clf.logits(seen)[0], clf.classes),
            }

    @router.post("/search")
    def search(asked: Aim) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            pixels = subjects[asked.model].pixels(asked.photo)
            with subjects[asked.model].borrowed() as clf, clf.differentiating():
                runner_up = int(clf.logits(pixels[None])[0].argsort()[-2])
                fitting = _fitting(
                    clf, pixels, runner_up if asked.target is None else clf.class_index.resolve(asked.target)
                )
                colours, boxes = fitting.fit(asked.area, STICKER_STEPS)
                success = fitting.success(colours, boxes)
                found = Found(*fitting.in_frame(colours, covered(boxes, fitting.grid)))
                worn = fitting.scenes.wearing(found.paint, found.alpha, np.array([0])).detach()
                working = next(
                    (view for view in VIEWS if clf.logits(_seen(worn, *view)).argmax() == fitting.target), VIEWS[0]
                )
            told = {"target": fitting.target, "success": success, "area": asked.area, "view": working}
            return {"sticker": stickers.add(found), **told}

        return jobs.start("Searching", work)

    return router


def _seen(worn: Tensor, angle: float, distance: float) -> Tensor:
    return viewed(worn, generator(0, "view"), angle=angle, distance=distance)


def _best_try(clf: Classifier, pixels: Tensor, epsilon: float) -> Tensor:
    """The image that fools the model; or, so that the page can show how near it came, the last that was tried."""
    tried, clean, label = [pixels], pixels[None].to(clf.device), clf.logits(pixels[None]).argmax(1).to(clf.device)

    def model(batch: Tensor) -> Tensor:
        tried[0] = batch[0].detach().cpu()
        return clf.forward(batch) if clf.has_gradients else clf.logits(batch).to(clf.device)

    with clf.differentiating() if clf.has_gradients else nullcontext():
        search = Search(model, clean, label, None, epsilon, "linf", [generator(0, "attack")])
        (pgd if clf.has_gradients else square)(search)
    return search.found[0].cpu() if search.fallen[0] else tried[0]


def _fitting(clf: Classifier, pixels: Tensor, target: int) -> PatchSearch:
    """The whole picture counts as the object, so a sticker may lie anywhere."""
    scenes = Scenes.of(pixels[None], np.ones((1, *pixels.shape[1:]), dtype=bool))
    return PatchSearch(clf, scenes, target, False, generator(0, "sticker"))


def _random_square(fitting: PatchSearch, area: float) -> Found:
    height, width = fitting.grid
    side = min(max(round((area * height * width) ** 0.5), 1), height, width)
    box = covered([((height - side) // 2, (width - side) // 2, side, side)], fitting.grid)
    return Found(*fitting.in_frame(fitting.random_colours(), box))


def _shifted(layer: Tensor, shift: tuple[float, float]) -> Tensor:
    right, down = round(shift[0] * layer.shape[-1]), round(shift[1] * layer.shape[-2])
    height, width = layer.shape[-2:]
    return torch.nn.functional.pad(layer, (width, width, height, height))[..., height - down :, width - right :][
        ..., :height, :width
    ]
