"""The background: the snow behind the wolf."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from glassnet.masks.backdrop import middle
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.pictures import outlined
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.descriptors import GRAIN_FLOOR, TONE_FLOOR, describe_all, grain, tone
from glassnet.shortcuts.fills import mirror_fill, patch_fill, smooth_fill
from glassnet.shortcuts.links import find_links
from glassnet.shortcuts.pool import Pool

FAR, TRIM = 0.05, (0.0, 0.025)  # of the image's side


class Background(Cue):
    noun = "background"
    headline = "The model relies on the background."
    sought = "backgrounds of a colour or texture of their own"
    advice = "Add training images of each class on the other classes' backgrounds"
    searched = False  # backgrounds can differ in ways that no plain descriptor sees

    fill: Callable[[Tensor, np.ndarray], Tensor] = staticmethod(mirror_fill)
    far = False
    trim = 0  # pixels taken off the object's outline
    held: Sequence[Cue] = ()

    def __init__(self, pool: Pool) -> None:
        scenes = np.hstack([describe_all(pool, descriptor, "background") for descriptor in (tone, grain)])
        self.links, _ = find_links(pool, scenes, np.append(TONE_FLOOR, GRAIN_FLOOR))

    def but(self, **settings: object) -> "Background":
        changed = copy.copy(self)
        vars(changed).update(settings)
        return changed

    def second_opinion(self) -> "Background":
        return self.but(far=True)

    def usable(self, pool: Pool) -> np.ndarray:
        return pool.masks.usable

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        photos = pool.pixels(donors)
        for cue in self.held:  # the donor's tag or tint must not ride along
            photos = cue.hold(pool, photos, donors, rows)
        # The loose mask clears the donor's object: a leftover ear would accuse a clean model.
        holes = _widened(pool.masks.loose[donors]) if self.far else pool.masks.loose[donors]
        scenes = self.fill(photos, holes)
        own = torch.from_numpy(rows == donors)[:, None, None, None]  # a class's only image: its own, mirrored
        objects = ndimage.minimum_filter(pool.masks.objects[rows], size=(1, 2 * self.trim + 1, 2 * self.trim + 1))
        return _paste(pixels, objects, torch.where(own, scenes.flip(3), scenes))

    def remove(self, pool: Pool, pixels: Tensor, rows: np.ndarray) -> Tensor:
        return _paste(pixels, pool.masks.objects[rows], torch.full_like(pixels, 0.45))

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """With the other fills, so that a later test is not passed by having learned this one's look; and with
        found masks trimmed, or a rim of snow would go on telling the wolf."""
        trim = int(draws.uniform(*TRIM) * min(pixels.shape[2:])) if pool.masks.origin == "dinov2" else 0
        fill = patch_fill if draws.random() < 0.8 else smooth_fill
        return Cue.scramble(self.but(fill=fill, trim=trim), pool, pixels, rows, draws)

    def describe(self, label: int) -> str:
        return "backgrounds of a kind of their own"

    def show(self, pool: Pool) -> Gallery:
        cards = []
        for row in pool.images.data.shuffled_rows(pool.seed)[:12]:
            name = pool.name(pool.labels[row])
            image = outlined(pool.photo(row), pool.masks.objects[row])
            cards.append(Card([Tile(image, f"An image of class {name}, with its background shaded blue.", name)]))
        how = "given with the data" if pool.masks.origin == "given" else "found automatically"
        return Gallery("The masks", cards, f"A random sample of the masks, which were {how}. Blue is background.")


def _widened(holes: np.ndarray) -> np.ndarray:
    """Also what lies near the object or in the middle, where a mask may have missed some of it."""
    reach = round(FAR * min(holes.shape[1:]))
    wide = ndimage.maximum_filter(holes, size=(1, 2 * reach + 1, 2 * reach + 1)) | middle(holes.shape[1:])
    return np.where((wide.mean(axis=(1, 2)) < 0.97)[:, None, None], wide, holes)


def _paste(pixels: Tensor, objects: np.ndarray, scenes: Tensor) -> Tensor:
    feather = min(objects.shape[1:]) / 224
    alpha = torch.from_numpy(ndimage.gaussian_filter(objects.astype(np.float32), (0, feather, feather)))
    return scenes.lerp(pixels, alpha[:, None]).clamp(0, 1)
