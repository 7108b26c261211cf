"""A tag, watermark, caption, ruler or frame."""

from functools import lru_cache

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from glassnet.randomness import generator
from glassnet.render.pictures import outlined
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.fills import smooth_fill
from glassnet.shortcuts.mark_search import Found, find_marks
from glassnet.shortcuts.mark_template import FixedMark, MovingMark, shrunk
from glassnet.shortcuts.pool import Pool


class Mark(Cue):
    noun = "mark"
    headline = "The model relies on a mark in the image."
    sought = "a tag, watermark, caption, ruler or frame of its own"
    advice = "Take the mark off the training images, or put it on every class alike"
    foreign = True

    def __init__(self, pool: Pool) -> None:
        self._marks = find_marks(pool)
        self._strongest = {found.label: found for found in reversed(self._marks)}
        self.links = {found.label: self._strongest[found.label].link for found in self._marks}
        self._clearness = _clearness(pool, self._marks)
        self._places = lru_cache(maxsize=2048)(self._find_places)

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """What shows through the mark, or lies just beside it, becomes the image's own. Copied from the donor it
        would leave a seam, to which even a clean model reacts."""
        worn = torch.from_numpy(np.stack([self._places(pool, donor)[0] for donor in donors]))
        given, bare = pool.pixels(donors), self.remove(pool, pixels, rows)
        marked = given + self._clearness * (bare - self.remove(pool, given, donors))
        return torch.where(worn[:, None], marked.clamp(0, 1), bare)

    def remove(self, pool: Pool, pixels: Tensor, rows: np.ndarray) -> Tensor:
        return smooth_fill(pixels, np.stack([self._places(pool, row)[1] for row in rows]))

    def carriers(self, pool: Pool, label: int) -> np.ndarray:
        template = self._strongest[label].template
        scores = [template.match(shrunk(pixels))[0] for _, pixels in pool.images.batches(64, "Looking for marks")]
        return np.concatenate(scores) >= template.least

    def describe(self, label: int) -> str:
        found = self._strongest[label]
        area = found.template.area
        if found.offsets.std(0).max() > 0.1 * min(area.shape):
            return "a mark whose place varies"
        spots = (np.argwhere(area) + found.offsets.mean(0) + 0.5) / area.shape
        if np.ptp(spots, axis=0).min() > 0.8 and np.abs(spots - 0.5).max(1).mean() > 0.35:
            return "a frame"
        y, x = (spots.mean(0) * 3).astype(int).clip(0, 2)
        place = f"{('top', '', 'bottom')[y]} {('left', '', 'right')[x]}".strip()
        return f"a mark at the {place or 'centre'}"

    def highlight(self, pool: Pool, row: int) -> np.ndarray:
        return outlined(pool.photo(row), self._places(pool, row)[0])

    def _find_places(self, pool: Pool, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The pixels of the marks that an image has, and those to paint over in it.

        An image without a mark is painted over too, or the smudge would tell the class as the mark did.
        """
        size, image = pool.images.frame.size, shrunk(pool.pixels(np.array([row])))
        worn, cleared = np.zeros(size, dtype=bool), np.zeros(size, dtype=bool)
        for found in self._marks:
            (score,), (offset,) = found.template.match(image)
            if score >= found.template.least:
                worn |= found.placed(offset, size)
            elif isinstance(found.template, MovingMark):
                offset = generator(pool.seed, "decoy", pool.images.data.names[row]).choice(found.offsets)
            cleared |= found.placed(offset, size)
        margin = round(0.012 * min(size))
        return worn, ndimage.maximum_filter(cleared, 2 * margin + 1)


def _clearness(pool: Pool, marks: list[Found]) -> Tensor:
    """H x W: how much of the scene shows where a fixed mark lies. An opaque pixel is the same in all its carriers."""
    size = pool.images.frame.size
    clearness = torch.zeros(size)
    for found in marks:
        if isinstance(found.template, FixedMark):
            sides = (found.link.carriers & (pool.labels == found.label), ~found.link.carriers)
            samples = (pool.pixels(np.flatnonzero(side)[:40]) for side in sides)
            marked, plain = ((x - x.median(0).values).abs().mean(1).median(0).values for x in samples)
            area = torch.from_numpy(found.placed(np.zeros(2), size))
            clearness[area] = (marked / plain.clamp_min(0.02)).clamp(max=1)[area]
    return clearness
