"""Whether a recurring patch is laid over the picture or is a part of it.

The scene's light falls on a subject, and a subject moves. So an overlay is a patch of one very colour away from the
middle, or one that keeps its very place while the subjects do not.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.distance import cdist
from torch import Tensor

from glassnet.core.status import FEWEST
from glassnet.models.masks.backdrop import middle
from glassnet.shortcuts.cues.mark_template import around, edges, patch_side, rim

ALIKE = 0.06  # two colours this close are the same
LARGEST = 0.3  # of the image. Carriers that share more of it share a backdrop, or are shots of one scene.
STRAY = 0.04  # of the image. A colour that lies scattered over more of it is the scene's.
BEYOND, MIDDLE, OUTER = range(3)


@dataclass(frozen=True, eq=False)
class Overlay:
    area: np.ndarray  # what it covers, in a window of twice the image's size round the place that matches
    ink: np.ndarray | None  # its colour, if it is opaque

    def shows(self, images: Tensor, places: Tensor) -> np.ndarray:
        """Whether each image has the ink where its edges match: a part of the subject may have the same outline."""
        if self.ink is None:
            return np.ones(len(images), dtype=bool)
        windows = around(images, places, patch_side(images)).numpy()
        return (np.abs(windows - self.ink).max(1) < 2 * ALIKE).sum((1, 2)) >= patch_side(images) / 2


def find_overlay(carriers: Tensor, others: Tensor, places: Tensor, *, aligned: bool, fixed: bool) -> Overlay | None:
    """What the carriers share round the places that match; None if it is no overlay.

    `others` are as many images of other classes. `aligned` says that the subjects themselves recur.
    """
    if len(carriers) < FEWEST:
        return None
    size, side, luck = carriers.shape[2:], patch_side(carriers), len(carriers) ** -0.5
    plan = torch.from_numpy(np.where(middle(size), MIDDLE, OUTER)).expand(len(carriers), 1, *size)
    # Of the window round the places, only the part that some carrier's picture reaches.
    start, stop = (np.array(size) - places.amax(0).numpy(), 2 * np.array(size) - places.amin(0).numpy())
    extent = (stop - start).tolist()

    def aligned_on_places(maps: Tensor) -> np.ndarray:
        return around(maps, places + torch.from_numpy(start + (stop - start) // 2 - size), tuple(extent)).numpy()

    own, rest, zones = map(aligned_on_places, (carriers, others, plan))
    zones, core = zones[:, 0], np.zeros(extent, dtype=bool)
    core[tuple(slice(max(centre - side // 2, 0), centre + side // 2 + 1) for centre in size - start)] = True
    outer = (zones == OUTER).mean(0) > 0.5

    def having(windows: np.ndarray, colours: np.ndarray, within: float = ALIKE) -> np.ndarray:
        return (np.abs(windows - colours).max(1) < within) & (zones != BEYOND)

    def steady(colours: np.ndarray, slack: int = 1) -> np.ndarray:
        """Where the carriers have these colours, and the others mostly do not."""
        inside, outside = (ndimage.maximum_filter(having(x, colours), slack, axes=(1, 2)).mean(0) for x in (own, rest))
        return (inside - outside > 0.3 + luck) & (inside > 2 * outside) & having(own, colours).any(0)

    if steady(np.median(own, axis=0)).sum() > LARGEST * size.numel():
        return None
    ink = _ink(own[..., core], rest[..., core], 2 * side)
    painted = steady(ink, 1 if fixed else 3)  # a roaming mark is placed only to a pixel
    inky = having(own, ink, 2 * ALIKE)
    spread = painted if fixed else painted & ndimage.maximum_filter(core, 2 * side)  # what roams is small
    stray = (inky & (zones == OUTER) & ~ndimage.maximum_filter(spread, 3)).sum((1, 2))
    opaque = (painted & core).sum() >= side and np.median(stray) < STRAY * size.numel()
    opaque = opaque and (zones == OUTER)[:, painted & core].mean() > (0.5 if fixed else 0.3)
    if opaque and not fixed:  # follow the ink, which from the tip of a stroke leads into the middle
        inked = np.stack([ndimage.binary_propagation(painted & core & x, np.ones((3, 3)), x) for x in inky])
        opaque = np.median((inked & (zones == OUTER)).sum((1, 2)) / inked.sum((1, 2)).clip(min=1)) > 0.5
    if not (opaque or fixed):
        return None
    own_edges, other_edges = (aligned_on_places(edges(images)).mean(0) for images in (carriers, others))
    outline = np.minimum(*(np.linalg.norm(x, axis=0) for x in (own_edges, own_edges - other_edges))) > 1.6 * luck
    if aligned:  # their own edges keep their place too, but not at the very rim
        outline &= aligned_on_places(rim(size).expand(len(places), 1, *size)).all((0, 1))
    if not opaque and (outline & core).sum() < side:
        return None
    # Where the subjects recur, much of what the carriers share is subject, and only ink and rim are sure to be mark.
    shared = painted | outline | (core & (not aligned))
    parts = ndimage.label(ndimage.maximum_filter(shared & (outer | core | (not aligned)), side // 2 | 1))[0]
    area = np.pad(np.isin(parts, parts[core & shared]), np.stack([start, 2 * np.array(size) - stop], axis=1))
    return Overlay(area, ink if opaque else None)


def _ink(own: np.ndarray, others: np.ndarray, enough: int) -> np.ndarray:
    """Of the clearest carriers' colours, the one that most sets the carriers' pixels (N x C x P) apart."""
    palette = np.unique(own[:2].mT.reshape(-1, own.shape[1]), axis=0)
    inside, outside = (
        np.mean([(cdist(palette, pixels, "chebyshev") < ALIKE).sum(1).clip(max=enough) for pixels in x.mT], axis=0)
        for x in (own, others)
    )
    return palette[(inside - outside).argmax(), :, None, None]
