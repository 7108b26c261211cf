"""The background: the snow behind the wolf."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from glassnet.masks.finding import middle
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.pictures import outlined
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.fills import mirror_fill
from glassnet.shortcuts.pool import Pool

FAR = 0.05  # of the image's side

Fill = Callable[[Tensor, np.ndarray], Tensor]


class Background(Cue):
    noun = "background"
    advice = "Add training images of each class on the other classes' backgrounds"

    def __init__(self, pool: Pool, fill: Fill = mirror_fill, *, far: bool = False) -> None:
        self.fill, self.far = fill, far

    def second_opinion(self, pool: Pool) -> "Background":
        return Background(pool, self.fill, far=True)

    def usable(self, pool: Pool) -> np.ndarray:
        return pool.masks.usable

    def move(self, pool: Pool, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        # The loose mask clears the donor's object: a leftover ear would accuse a clean model.
        holes = _widened(pool.masks.loose[donors]) if self.far else pool.masks.loose[donors]
        scenes = torch.stack([self.fill(*both) for both in zip(pool.images.pixels(donors), holes, strict=True)])
        own = torch.from_numpy(rows == donors)[:, None, None, None]  # a class's only image: its own, mirrored
        return _paste(pool, rows, torch.where(own, scenes.flip(3), scenes))

    def show(self, pool: Pool) -> Gallery:
        cards = []
        for row in pool.images.data.shuffled_rows(pool.seed)[:12]:
            name = pool.name(pool.labels[row])
            image = outlined(pool.photo(row), pool.masks.objects[row])
            cards.append(Card([Tile(image, f"An image of class {name}, with its background shaded blue.", name)]))
        how = "found automatically" if pool.masks.automatic else "given with the data"
        return Gallery("The masks", cards, f"A random sample of the masks, which were {how}. Blue is background.")


def _widened(holes: np.ndarray) -> np.ndarray:
    """Also what lies near the object or in the middle, where a mask may have missed some of it."""
    reach = round(FAR * min(holes.shape[1:]))
    wide = ndimage.maximum_filter(holes, size=(1, 2 * reach + 1, 2 * reach + 1)) | middle(holes.shape[1:])
    return np.where((wide.mean(axis=(1, 2)) < 0.97)[:, None, None], wide, holes)


def _paste(pool: Pool, rows: np.ndarray, scenes: Tensor) -> Tensor:
    objects = pool.masks.objects[rows].astype(np.float32)
    feather = min(objects.shape[1:]) / 224
    alpha = torch.from_numpy(ndimage.gaussian_filter(objects, (0, feather, feather)))[:, None]
    return scenes.lerp(pool.images.pixels(rows), alpha).clamp(0, 1)
