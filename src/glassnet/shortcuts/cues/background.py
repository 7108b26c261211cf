"""The background: the snow behind the wolf."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from glassnet.models.masks.backdrop import middle
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.pictures import outlined
from glassnet.shortcuts.confounds.baseline import Skills
from glassnet.shortcuts.cues.base import NATURAL, Cue
from glassnet.shortcuts.cues.inpainting import mirror_fill, patch_fill, smooth_fill
from glassnet.shortcuts.pool import Pool

NEAR, TRIM, SOFT = 0.05, 0.025, 0.03  # of the image's side
KEPT = 0.44  # the radius of the ellipse that leaves the outer 40% of a picture


class Background(Cue):
    """The object is pasted into the donor's scene or, without masks, the picture's middle into the donor's."""

    noun = "background"
    advice = "Add training images of each class on the other classes' backgrounds"
    view = "border"
    tied = 0.5  # more of the subject often lies round it, so even clean photos show a weak tie
    earns = NATURAL
    leaks = True

    masked = True
    fill: Callable[[Tensor, np.ndarray], Tensor] = staticmethod(mirror_fill)
    trim = 0  # pixels taken off the object's outline
    training = False
    held: Sequence[Cue] = ()

    @property
    def ties(self) -> Skills:
        return self.survey.skills[self.view]

    def has_masks(self, pool: Pool) -> bool:
        return self.masked and pool.masks.origin != "middle"

    def gentler(self) -> Self | None:
        return self.but(masked=False) if self.masked else None

    def usable(self, pool: Pool, rows: np.ndarray) -> np.ndarray:
        return pool.masks.usable(rows) if self.has_masks(pool) else super().usable(pool, rows)

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        scenes, side = pool.pixels(donors), min(pixels.shape[2:])
        for cue in self.held:
            scenes = cue.hold(pool, scenes, donors, rows)
        if not self.has_masks(pool):
            return _paste(pixels, middle(pixels.shape[2:], KEPT)[None], scenes, SOFT * side)
        holes = pool.masks[donors].loose
        objects = ndimage.minimum_filter(pool.masks[rows].objects, 2 * self.trim + 1, axes=(1, 2))
        return _paste(pixels, objects, self.fill(scenes, holes if self.training else _widened(holes)), side / 224)

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """With the other fills, so that a later test is not passed by having learned this one's look; and with
        found masks trimmed, or a rim of snow would go on telling the wolf."""
        trim = int(draws.uniform(0, TRIM) * min(pixels.shape[2:])) if pool.masks.origin == "dinov2" else 0
        varied = self.but(fill=patch_fill if draws.random() < 0.8 else smooth_fill, trim=trim, training=True)
        return varied.move(pool, pixels, rows, self.random_donors(pool, len(rows), draws))

    def describe(self, label: int) -> str:
        return "have backgrounds of their own"

    def show(self, pool: Pool) -> list[Gallery]:
        if not self.has_masks(pool):
            return []
        cards = []
        for row in pool.order[:12]:
            name = pool.name(pool.labels[row])
            image = outlined(pool.photo(row), pool.masks[row[None]].objects[0])
            cards.append(Card([Tile(image, f"An image of class {name}, with its background shaded blue.", name)]))
        how = "given with the data" if pool.masks.origin == "given" else "found automatically"
        return [Gallery("The masks", cards, f"A random sample of the masks, which were {how}. Blue is background.")]


def _widened(holes: np.ndarray) -> np.ndarray:
    """Also what lies near the object or in the middle: an ear that the mask missed would accuse a clean model."""
    wide = ndimage.maximum_filter(holes, 2 * round(NEAR * min(holes.shape[1:])) + 1, axes=(1, 2)) | middle(
        holes.shape[1:]
    )
    return np.where((wide.mean(axis=(1, 2)) < 0.97)[:, None, None], wide, holes)


def _paste(pixels: Tensor, objects: np.ndarray, scenes: Tensor, feather: float) -> Tensor:
    alpha = torch.from_numpy(ndimage.gaussian_filter(objects.astype(np.float32), feather, axes=(1, 2)))
    return scenes.lerp(pixels, alpha[:, None]).clamp(0, 1)
