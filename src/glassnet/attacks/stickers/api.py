"""`gn.sticker`"""

from collections.abc import Callable
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from glassnet.attacks.stickers.result import ANGLES, DISTANCES, Sticker
from glassnet.attacks.stickers.scenes import Scenes, find_objects
from glassnet.attacks.stickers.search import PatchSearch, covered
from glassnet.attacks.stickers.views import viewed
from glassnet.core.errors import InputError
from glassnet.core.files import PathLike
from glassnet.core.intervals import rate
from glassnet.core.randomness import generator
from glassnet.data import Data, Dataset, ImageStore, read_data
from glassnet.data.holdout import scored_or_held_out
from glassnet.data.images.folders import image_files
from glassnet.data.images.store import announce_skipped, chunks
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.class_order import match_classes
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier
from glassnet.render.pictures import picture, short

FITTED_MOST, SCORED_MOST = 300, 200  # photos
VIEWS, VIEWS_A_CELL, CONTROLS = 400, 48, 8
SHOWN = ((0, 1), (15, 1.5), (30, 2.5))  # angles and distances


def sticker(
    clf: Classifier | Stack,
    data: Data,
    *,
    source: int | str,
    target: int | str,
    area: float = 0.1,
    black_and_white: bool = False,
    mask: PathLike | None = None,
    steps: int = 300,
    seed: int = 0,
) -> Sticker:
    """An adversarial patch: a few rectangles, on `area` of the object, that make the model call a `source` a
    `target`. It is fitted on the training photos and scored on the others, under fresh views.

    It returns `.image` (H x W x 4), `.success`, `.control`, `.area` and `.grid`.

    Examples:
        >>> gn.sticker(clf, "digits", source="4", target="9", steps=2).image.shape[2]
        4
    """
    clf = as_classifier(clf)
    clf.require_classes("A sticker")
    if not 0 < area <= 1:
        raise InputError(f"The area is {area:g}. Give a share of the object from 0 to 1, such as 0.1 for 10%.")
    if steps < 2:
        raise InputError(f"A sticker cannot be fitted in {steps} steps. Give 2 or more; 300 is usual.")
    clf.require_gradients()
    dataset, label, goal = _resolved(clf, data, source, target)
    images, held = _photos(dataset, label, clf, seed)
    objects, origin = find_objects(images, None if mask is None else Path(mask), clf.device)
    with clf.differentiating():
        pixels = images.pixels(np.arange(len(images)))
        fitted = Scenes.of(pixels[~held], objects[~held])
        fitting = PatchSearch(clf, fitted, goal, black_and_white, generator(seed, "sticker"))
        colours, boxes = fitting.fit(area, steps)
    scenes, cells = Scenes.of(pixels[held], objects[held], fitted.typical), covered(boxes, fitting.grid)
    paint, alpha = fitting.in_frame(colours, cells)

    def answers(
        pattern: Tensor, shape: Tensor, count: int, key: object, **view: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The photo of each of about `count` views, and what the model says."""
        rows, draws = (
            np.arange(len(scenes) * ceil(count / len(scenes))) % len(scenes),
            generator(seed, "views", str(key)),
        )
        seen = (viewed(scenes.wearing(pattern, shape, part), draws, **view) for part in chunks(rows, 32))
        return rows, torch.cat([clf.logits(each).argmax(1) for each in seen]).numpy()

    rows, said = answers(paint, alpha, VIEWS, "scored")
    randoms = (fitting.in_frame(fitting.random_colours(), cells) for _ in range(CONTROLS))
    control = [answers(*each, VIEWS // CONTROLS, turn)[1] == goal for turn, each in enumerate(randoms)]
    bare = answers(paint, 0 * alpha, VIEWS // 2, "scored")[1]
    grid = [
        [(answers(paint, alpha, VIEWS_A_CELL, "grid", angle=a, distance=d)[1] == goal).mean() for a in ANGLES]
        for d in DISTANCES
    ]
    return Sticker(
        image=np.dstack([picture((paint * alpha).numpy()), (alpha * 255).byte().numpy()]),
        cells=picture(colours.numpy()),
        boxes=tuple(boxes),
        object_box=fitted.typical,
        source=clf.classes[label],
        target=clf.classes[goal],
        estimate=rate((said == goal).astype(float), rows),
        control=float(np.mean(control)),
        bare={"source": float((bare == label).mean()), "target": float((bare == goal).mean())},
        area=float(alpha.mean()) / fitted.surface()[1],
        grid=np.array(grid),
        views=_views(clf, lambda row: scenes.wearing(paint, alpha, np.array([row % len(scenes)])), seed),
        masks=origin,
        split=images.data[held].split_names() if len(set(images.data.splits)) > 1 else "held out",
        inputs=(mask, *images.data.sources) if images.data.sources.dtype == object else (mask,),
    )


def _resolved(clf: Classifier, data: Data, source: int | str, target: int | str) -> tuple[Dataset, int, int]:
    """A plain folder of photos is taken to show the source class."""
    folder = Path(data) if isinstance(data, str | Path) and Path(data).is_dir() else None
    files = image_files(folder) if folder else []
    if folder and {file.parent for file in files} == {folder}:
        photos = Dataset.of_files(folder, files, [file.name for file in files], [""] * len(files))
        dataset = photos.relabelled(clf.classes, [clf.class_index.resolve(source)])
    else:
        dataset = match_classes(clf, read_data(data))
    label, goal = (
        dataset.classes.index(c) if c in dataset.classes else clf.class_index.resolve(c) for c in (source, target)
    )
    if label == goal:
        raise InputError(f"{clf.classes[label]!r} is both the source and the target. Name two classes.")
    return dataset, label, goal


def _photos(data: Dataset, label: int, clf: Classifier, seed: int) -> tuple[ImageStore, np.ndarray]:
    """The source class's photos, and which are scored: its test split, or a third of them."""
    own = data[data.labels == label]
    if len(own) >= 2:
        own = own[own.shuffled_rows(seed)]
        scored = own.splits == own.scored().splits[0]
        kept = np.where(
            scored, scored.cumsum() <= SCORED_MOST + FITTED_MOST * scored.all(), (~scored).cumsum() <= FITTED_MOST
        )
        images = ImageStore.of(own[kept], clf.frame)
        announce_skipped(images.data.skipped)
        if len(images) >= 2:
            return images, scored_or_held_out(images, 1 / 3, seed=seed)
    raise InputError(
        f"'{data.origin}' has fewer than two readable photos of {data.classes[label]!r}. A sticker is fitted on some "
        "and scored on others, so give more; thirty is a good start."
    )


def _views(clf: Classifier, wearing: Callable[[int], Tensor], seed: int) -> tuple[tuple[np.ndarray, str], ...]:
    """Three photos, not chosen by their outcome."""
    panels = []
    for row, (angle, distance) in enumerate(SHOWN):
        seen = viewed(wearing(row), generator(seed, "shown", row), angle=angle, distance=distance)
        belief, said = clf.logits(seen)[0].softmax(0).max(0)
        title = f"{angle}°, {distance:g}× as far\n{short(clf.classes[int(said)])}: {float(belief):.0%}"
        panels.append((picture(seen[0].numpy()), title))
    return tuple(panels)
