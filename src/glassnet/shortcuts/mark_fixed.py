"""The search for a mark that keeps its place: edges and colours that a class's images share.

Scenes average away and an overlay does not.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from glassnet.masks.backdrop import middle
from glassnet.shortcuts.mark_template import ALIKE, FAINT, FixedMark, edges, length

LARGEST = 0.45  # share of the image
SOLID = 0.2  # up to this share, whatever an outline encloses belongs to the mark
CANDIDATES = 3
TOUCHING = np.ones((3, 3), dtype=bool)


@dataclass(frozen=True, eq=False)
class Shared:
    """What a class's images have in common and the other images lack."""

    outline: Tensor  # their mean edges, where those agree
    steady: np.ndarray  # where they have the very same colour
    colours: Tensor

    @classmethod
    def of(cls, own: Tensor, others: Tensor) -> "Shared":
        mean, colours = edges(own, FAINT).mean(0), own.median(0).values
        least = max(0.3, 1.6 / len(own) ** 0.5)  # what chance seldom reaches with this many images
        outline = mean * ((length(mean) > least) & (length(mean - edges(others, FAINT).mean(0)) > 0.8 * least))
        inside, outside = (((images - colours).abs().amax(1) < ALIKE).float().mean(0) for images in (own, others))
        steady = ((inside - outside > max(0.5, 1.3 * least)) & (outside < 0.45)).numpy()
        return cls(outline, _visible(steady, colours), colours)

    @property
    def centred(self) -> bool:
        """Whether a shape recurs in the middle, as a digit's or a sign's does."""
        strong = (length(self.outline) > 0.3).numpy() & middle(self.steady.shape)
        return bool(strong.sum() >= 0.3 * min(strong.shape))

    def marks(self, *, aligned: bool = False) -> list[FixedMark]:
        """The largest parts. If the objects are `aligned` their edges recur too, and only patches of one very
        colour, or what lies in the corners, can be told from them."""
        strength, steady = length(self.outline).numpy(), self.steady
        drawn = strength > 0
        if aligned:
            steady = _apart_from_middle(steady)
            drawn &= ~middle(drawn.shape, 0.48) | ndimage.binary_dilation(steady, TOUCHING)
        reach = max(1, round(0.025 * min(drawn.shape)))
        parts, count = ndimage.label(ndimage.maximum_filter(drawn | steady, 2 * reach + 1))
        masses = ndimage.sum_labels(drawn * strength + steady / 2, parts, range(1, count + 1))
        found = []
        for index in np.argsort(-masses)[:CANDIDATES]:
            part = parts == index + 1
            area = _covered(drawn & part, steady & part, reach)
            if masses[index] >= max(1.5, 0.15 * masses.max()) and area.mean() < LARGEST:
                outline = self.outline * torch.from_numpy(drawn & part)
                found.append(FixedMark(area, outline, torch.from_numpy(steady & part), self.colours))
        return found


def _visible(steady: np.ndarray, colours: Tensor) -> np.ndarray:
    """The patches that stand out from their surroundings. A backdrop is steady too, and so is the bare corner
    where another class has its tag."""
    image, parts = colours.numpy(), ndimage.label(steady, TOUCHING)[0]
    kept = np.zeros_like(steady)
    sizes = np.bincount(parts.ravel())
    for index in np.argsort(-sizes[1:])[:20] + 1:
        part = parts == index
        rim = ndimage.binary_dilation(part, TOUCHING, max(1, round(0.03 * min(part.shape)))) & ~part
        if sizes[index] < LARGEST * part.size:
            contrast = np.abs(image[:, rim] - np.median(image[:, part], axis=1)[:, None]).max(0)
            kept |= part & (np.quantile(contrast, 0.4) > 2 * ALIKE)
    return kept


def _apart_from_middle(steady: np.ndarray) -> np.ndarray:
    """Without the patches that lie in the middle, or that go round it without being a frame."""
    parts, kept = ndimage.label(steady, TOUCHING)[0], steady.copy()
    inner, centre = middle(steady.shape, 0.33), np.array(steady.shape) // 2
    for index, box in enumerate(ndimage.find_objects(parts), start=1):
        part = parts == index
        around = all(side.start < c < side.stop for side, c in zip(box, centre, strict=True))
        frame = all(side.stop - side.start > 0.85 * whole for side, whole in zip(box, steady.shape, strict=True))
        if inner[part].mean() > 0.5 or (around and not frame):
            kept &= ~part
    return kept


def _covered(drawn: np.ndarray, steady: np.ndarray, reach: int) -> np.ndarray:
    from skimage.morphology import convex_hull_image

    area = drawn | steady
    area[1:] |= drawn[:-1]  # an edge lies between a pixel and the next
    area[:, 1:] |= drawn[:, :-1]
    hull, side = convex_hull_image(area), 2 * reach + 1
    return hull if hull.mean() < SOLID else ndimage.minimum_filter(ndimage.maximum_filter(area, side), side)
