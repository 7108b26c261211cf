"""A tag, watermark, caption, ruler or frame."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.progress import track
from glassnet.data import ImageStore
from glassnet.data.images.store import chunks
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.pictures import outlined
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.baseline import Skills
from glassnet.shortcuts.cues.base import Cue, leading
from glassnet.shortcuts.cues.mark_search import find_mark, outer_boldness
from glassnet.shortcuts.cues.mark_template import around, edges, patch_side, peaks, rim
from glassnet.shortcuts.pool import Pool

SIDE = 72  # marks are looked for at this size or less


class Mark(Cue):
    """An image's mark is the one that its class is found to have, or else its boldest spot away from the middle.
    So a mark that the search misses is swapped all the same, though it cannot then be told from the subject."""

    noun = "mark"
    advice = "Take the mark off the training images, or put it on every class alike"
    foreign = True

    def __init__(self, pool: Pool, survey: Survey) -> None:
        super().__init__(pool, survey)
        rows = survey.data.shuffled_rows(pool.seed)
        rows = rows[np.isin(survey.data.labels[rows], pool.labels)]
        zoom = min(min(SIDE, survey.usual_side) / max(pool.images.frame.size), 1)  # enlarging adds nothing to find
        self._size = [max(2, round(side * zoom)) for side in pool.images.frame.size]
        images, labels = self._shrunk(ImageStore.of(survey.data[rows], pool.images.frame)), survey.data.labels[rows]
        searching, classes = (
            survey.folds_keeping(survey.bursts)[rows] % 2 == 0,
            track(np.unique(labels).tolist(), "Looking for marks"),
        )
        self.marks = {
            c: found for c in classes if (found := find_mark(images, labels == c, searching, survey.bursts[rows]))
        }

    @property
    def ties(self) -> Skills:
        ties: Skills = {label: found.tie for label, found in self.marks.items()}
        return ties | ({None: max(ties.values(), key=lambda tie: tie.value)} if ties else {})

    def donors(self, pool: Pool) -> np.ndarray:
        """A marked class's carriers; of any other, images without a mark."""
        worn, order = pool.remembered(self._places)[1], pool.images.data.shuffled_rows(pool.seed)
        wanted = np.where(np.isin(pool.labels, list(self.marks)), worn == pool.labels, worn < 0)
        lacking = ~np.isin(pool.labels, pool.labels[wanted])
        return wanted | (lacking & leading(order, pool.labels))

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """The donor's pixels, where either image has its mark. The seams are in the control too."""
        areas = pool.remembered(self._places)[0]
        return pixels.lerp(pool.pixels(donors), _enlarged(areas[rows] | areas[donors], pixels.shape[2:]))

    def describe(self, label: int) -> str:
        if (found := self.marks.get(label)) is None:
            return "have something bold near the edge"
        size = np.array(found.overlay.area.shape) // 2
        spots = (np.argwhere(found.overlay.area) - size + found.places.mean(0) + 0.5) / size
        if np.ptp(spots, axis=0).min() > 0.8 and np.abs(spots - 0.5).max(1).mean() > 0.35:
            return "have a frame"
        if (found.places.std(0) / size).max() > 0.15:
            return "have a mark whose place varies"
        y, x = (spots.mean(0) * 3).astype(int).clip(0, 2)
        place = f"{('top', '', 'bottom')[y]} {('left', '', 'right')[x]}".strip()
        return f"have a mark at the {place or 'centre'}"

    def show(self, pool: Pool) -> list[Gallery]:
        (areas, worn), cards = pool.remembered(self._places), []
        for label in list(self.marks)[:12]:
            name, rows = pool.name(label), np.flatnonzero((worn == label) & (pool.labels == label))[:4]
            masks = _enlarged(areas[rows], pool.images.frame.size)[:, 0].numpy() > 0.5
            alt = f"An image of class {name}, with its mark picked out."
            tiles = [Tile(outlined(pool.photo(row), mask), alt) for row, mask in zip(rows, masks, strict=True)]
            cards += [Card(tiles, f"Images of “{name}” {self.describe(label)}")] * bool(tiles)
        return [Gallery("The mark", cards, "The rest of each image is shaded blue.", shown=4)] * bool(cards)

    def _places(self, pool: Pool) -> tuple[Tensor, np.ndarray]:
        """The pixels of each image's mark, and the class whose mark it is, or -1."""
        images, worn = self._shrunk(pool.images), np.full(len(pool), -1)
        size, side, fields = images.shape[2:], patch_side(images), edges(images)
        areas = rim(size) & _placed(
            torch.ones(side, side, dtype=torch.bool), peaks(outer_boldness(fields), side, 1)[:, 0], size
        )
        for label, found in self.marks.items():
            has, places = found.match(images, fields)
            areas[has & torch.from_numpy(worn < 0)] = False
            areas[has] |= _placed(torch.from_numpy(found.overlay.area), places[has], size)
            worn[has.numpy() & ((worn < 0) | (pool.labels == label))] = label
        return areas, worn

    def _shrunk(self, images: ImageStore) -> Tensor:
        batches = (torch.from_numpy(images.levels(rows)) for rows in chunks(np.arange(len(images)), 64))
        return torch.cat([F.interpolate(batch, self._size, mode="bilinear", antialias=True) for batch in batches]) / 255


def _placed(area: Tensor, places: Tensor, size: tuple[int, ...]) -> Tensor:
    """N x 1 x H x W: the area with its centre at each place."""
    centres = torch.tensor(area.shape) // 2 + torch.tensor(size) // 2 - places
    return around(area.expand(len(places), 1, *area.shape), centres, size)


def _enlarged(areas: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(areas.float(), size, mode="bilinear")
