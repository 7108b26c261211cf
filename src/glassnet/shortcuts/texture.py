"""Blur, noise or compression, as when one class came from another camera."""

from collections.abc import Iterable
from functools import cache, lru_cache, partial
from itertools import islice

import numpy as np
import torch
from PIL import Image
from scipy.interpolate import make_interp_spline
from torch import Tensor

from glassnet.data import Frame
from glassnet.data.photos import open_photo
from glassnet.progress import track
from glassnet.randomness import generator
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.degradations import LADDERS, Degradation, blockiness, crispness
from glassnet.shortcuts.descriptors import GRAIN_FLOOR, describe_all, grain, interior, region
from glassnet.shortcuts.links import ON_OBJECT, Centres, Link, find_links, shift
from glassnet.shortcuts.pool import Pool

Step = tuple[Degradation | None, bool]  # and whether to add it or undo it

FLOOR = np.append(GRAIN_FLOOR, [0.1, 0.03])
TRIED_ON = 24  # images on which every degradation is tried
EXPLAINED = 0.6  # of a class's squared distance from the others, which its degradation must account for
GRID = 0.12  # the excess of blockiness that only JPEG gives
MEASURED_AT_ONCE = 2**17  # pixels
LARGEST = 3  # times the model's input; a larger photo is first shrunk to that


class Texture(Cue):
    """A class is linked if degrading the other classes' photos makes them measure like its own."""

    noun = "texture"
    headline = "The model relies on blur, noise or compression."
    sought = "blur, noise or compression of its own"
    advice = "Put every class's photos through the same cameras and the same compression"
    removable = False
    threshold = 0.08  # half of the others', since only one of its two directions can be measured

    def __init__(self, pool: Pool) -> None:
        self._photo = lru_cache(maxsize=256)(_stored_photo)
        self._worn = lru_cache(maxsize=2**16)(self._find_worn)
        whole = _measure((self._photo(pool, row) for row in range(len(pool))), pool.images.frame)
        links, self._centres = find_links(pool, whole, FLOOR)
        fits = self._fit(pool, whole, links)
        if fits and pool.masks.origin != "backdrop":
            objects = describe_all(pool, grain, "object")
            fits = {c: fit for c, fit in fits.items() if self._covers_objects(pool, objects, c, fit)}
        self.degradations, self.links = fits, {label: links[label] for label in fits}

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        steps = []
        for row, donor in zip(rows, donors, strict=True):
            own, given = self._worn(pool, row), self._worn(pool, donor)
            steps.append([] if own == given else [(own, False), (given, True)])
        return self._edit(pool, pixels, rows, steps, None)

    def remove(self, pool: Pool, pixels: Tensor, rows: np.ndarray) -> Tensor:
        return self._edit(pool, pixels, rows, [[(self._worn(pool, row), False)] for row in rows], None)

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """A restored photo is never quite a clean one, so all are first degraded alike, and then half restored."""
        strongest = {d.kind: d for d in sorted(self.degradations.values(), key=lambda d: d.severity)}
        steps = []
        for row in rows:
            own = self._worn(pool, row)
            alike: list[Step] = [(d, True) for d in strongest.values() if own is None or d.kind != own.kind]
            steps.append(alike + [(d, False) for d in strongest.values() if draws.random() < 0.5])
        return self._edit(pool, pixels, rows, steps, draws)

    def carriers(self, pool: Pool, label: int) -> np.ndarray:
        return np.array([self._worn(pool, row) == self.degradations[label] for row in range(len(pool))])

    def describe(self, label: int) -> str:
        return str(self.degradations[label])

    def _find_worn(self, pool: Pool, row: int) -> Degradation | None:
        measured = _measure([self._photo(pool, row)], pool.images.frame)
        own_first = sorted(self.degradations, key=lambda c: c != pool.labels[row])
        return next((self.degradations[c] for c in own_first if self._centres.resembles(measured, c)[0]), None)

    def _edit(
        self, pool: Pool, pixels: Tensor, rows: np.ndarray, steps: list[list[Step]], draws: np.random.Generator | None
    ) -> Tensor:
        """The stored photo is edited, where JPEG's grid and a sensor's noise have their true size."""
        edited, frame = pixels.clone(), pool.images.frame
        for i, (row, wanted) in enumerate(zip(rows, steps, strict=True)):
            if todo := [(degradation, adding) for degradation, adding in wanted if degradation]:
                before = after = self._photo(pool, row)
                noise = draws or generator(pool.seed, "texture", pool.images.data.names[row])
                for degradation, adding in todo:
                    after = degradation.apply(after, noise) if adding else degradation.undo(after)
                edited[i] += torch.from_numpy(_framed(after, frame) - _framed(before, frame))
        return edited.clamp(0, 1)

    def _fit(self, pool: Pool, whole: np.ndarray, links: dict[int, Link]) -> dict[int, Degradation]:
        """The clearest case first. Later ones are held against the undegraded classes alone, since beside a
        noisy class every other looks blurred."""
        order, ladders = pool.images.data.shuffled_rows(pool.seed), cache(partial(self._ladders, pool))
        fits: dict[int, Degradation] = {}

        def fit(label: int) -> tuple[float, Degradation] | None:
            others = order[np.isin(pool.labels[order], [c for c in self._centres.unlike(label) if c not in fits])]
            if len(others) == 0:
                return None
            rows = others[:TRIED_ON]
            changes = {
                kind: np.median([ladders(row)[kind] for row in rows], axis=0) - np.median(whole[rows], axis=0)
                for kind in LADDERS
            }
            goal = np.median(whole[pool.labels == label], axis=0) - np.median(whole[others], axis=0)
            explained, degradation = _best_fit(changes, goal, self._centres.whitening)
            return (explained * links[label].strength, degradation) if explained >= EXPLAINED else None

        first = {label: found[0] for label in track(links, "Comparing textures") if (found := fit(label))}
        for label in sorted(first, key=lambda label: -first[label]):
            if found := fit(label):
                fits[label] = found[1]
        return fits

    def _covers_objects(self, pool: Pool, objects: np.ndarray, label: int, fit: Degradation) -> bool:
        """A camera blurs the object too; a calm sea is smooth only round it."""
        if fit.kind == "jpeg":  # no scene has its grid
            return True
        rows = np.flatnonzero(np.isin(pool.labels, self._centres.unlike(label)))[: 2 * TRIED_ON]
        degraded = self._edit(pool, pool.pixels(rows), rows, [[(fit, True)]] * len(rows), None).numpy()
        measured = [grain(image, region(pool, row, "object")) for image, row in zip(degraded, rows, strict=True)]
        whitening = Centres.fit(objects, pool.labels, GRAIN_FLOOR).whitening
        expected = np.median(measured - objects[rows], axis=0) @ whitening
        seen = shift(pool, objects, self._centres, label) @ whitening
        return bool(seen @ expected >= ON_OBJECT * expected @ expected)

    def _ladders(self, pool: Pool, row: int) -> dict[str, np.ndarray]:
        photo, draws = self._photo(pool, row), generator(pool.seed, "ladders", pool.images.data.names[row])
        return {
            kind: _measure((Degradation(kind, step).apply(photo, draws) for step in ladder), pool.images.frame)
            for kind, ladder in LADDERS.items()
        }


def _best_fit(changes: dict[str, np.ndarray], goal: np.ndarray, whitening: np.ndarray) -> tuple[float, Degradation]:
    """The share of `goal` that is accounted for, and by what. `changes` has a row for each rung of a ladder."""
    options = []
    for kind, ladder in LADDERS.items():
        rungs = np.linspace(0, len(ladder) - 1, 4 * len(ladder) - 3)
        strengths, moves = (
            make_interp_spline(range(len(ladder)), y, k=1)(rungs) for y in (np.log(ladder), changes[kind])
        )
        explained = 1 - (((moves - goal) @ whitening) ** 2).sum(1) / max(((goal @ whitening) ** 2).sum(), 1e-9)
        options.append((float(explained.max()), Degradation(kind, float(np.exp(strengths[explained.argmax()])))))
        if kind == "jpeg" and goal[-1] > GRID:  # the grid speaks for itself, however else the classes differ
            options.append(
                (EXPLAINED + 0.1, Degradation(kind, float(np.exp(strengths[np.abs(moves - goal)[:, -1].argmin()]))))
            )
    return max(options, key=lambda option: option[0])


def _stored_photo(pool: Pool, row: int) -> np.ndarray:
    photo, frame = open_photo(pool.images.data.sources[row]), pool.images.frame
    photo = photo.convert("L") if frame.channels == 1 else photo
    if (zoom := LARGEST * min(frame.size) / min(photo.size)) < 1:
        photo = photo.resize((round(photo.width * zoom), round(photo.height * zoom)), Image.Resampling.BICUBIC)
    return np.atleast_3d(np.asarray(photo))


def _framed(photo: np.ndarray, frame: Frame) -> np.ndarray:
    return frame.cut(open_photo(photo)) / np.float32(255)


def _measure(photos: Iterable[np.ndarray], frame: Frame) -> np.ndarray:
    """A row for each."""
    photos, rows = iter(photos), []
    while part := list(islice(photos, 1 + MEASURED_AT_ONCE // (frame.size[0] * frame.size[1]))):
        # A mean is far faster along the first axis.
        greys = (np.ascontiguousarray(np.moveaxis(photo, 2, 0)).mean(0, dtype=np.float32) for photo in part)
        grains = grain(interior(np.stack([_framed(photo, frame) for photo in part])))
        rows.append(np.hstack([grains, [(crispness(interior(grey)), blockiness(grey)) for grey in greys]]))
    return np.concatenate(rows)
