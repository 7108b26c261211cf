"""A few plain numbers for an image, or a region of it: its tone, and its grain.

An image is C x H x W. Without a region, N of them may come at once, and each gets a row.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import ndimage

from glassnet.masks.backdrop import middle
from glassnet.shortcuts.pool import Pool

# Red against blue, and green against both; at right angles to grey and to each other.
OPPONENTS = (np.array([[1, 0, -1], [-1, 2, -1]]) / np.sqrt([[2], [6]])).astype(np.float32)

BLACK, WHITE, MEAN, CAST, SLOPE, SATURATION = 0, 1, 2, slice(3, 5), slice(5, 7), 7
TONE_FLOOR = np.array([0.02, 0.02, 0.08, 0.008, 0.008, 0.03, 0.03, 0.008])
GRAIN_FLOOR = np.array([0.15, 0.15, 0.15, 0.15, 0.1, 0.1, 0.1])
MARGIN = 0.125
FAINT = 0.6 / 255  # a little above the noise of rounding to 8 bits


def split_tone(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """C x pixels, as the grey level (1 x pixels) and the two opponent colours."""
    grey = values.mean(-2, keepdims=True)
    return grey, OPPONENTS @ values if values.shape[-2] == 3 else np.zeros_like(grey).repeat(2, -2)


def _own_colour(grey: np.ndarray, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the colour changes with brightness, and the colour that neither that nor a flat cast accounts for."""
    centred = grey - grey.mean(-1, keepdims=True)
    slope = colour @ centred.mT / (centred @ centred.mT + 1e-4 * grey.shape[-1])
    return slope[..., 0], colour - colour.mean(-1, keepdims=True) - slope * centred


def in_line(image: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """The pixels, or those of a region, along one axis."""
    return image.reshape(*image.shape[:-2], -1) if within is None else image[..., within]


def interior(image: np.ndarray) -> np.ndarray:
    """Without the margin, where a frame or a caption would pass for a tint or for noise."""
    y, x = (int(MARGIN * side) for side in image.shape[-2:])
    return image[..., y : image.shape[-2] - y, x : image.shape[-1] - x]


def tone(image: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """The black level, white level and mean; the mean colour, its change with brightness, and what is left."""
    inside = in_line(image, within)
    grey, colour = split_tone(inside[..., :: 1 + inside.shape[-1] // 6000])
    black, white = np.quantile(grey, [0.02, 0.98], axis=-1)
    slope, left = _own_colour(grey, colour)
    saturation = np.sqrt((left**2).mean((-2, -1)))[..., None]
    return np.concatenate([black, white, grey.mean(-1), colour.mean(-1), slope, saturation], axis=-1)


def grain(image: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """Log energies: three fine bands and the colour detail, each against a coarser band (sharpness); and the
    quietest parts of two bands and of the colour (noise)."""
    values, plane = in_line(image), (-2, -1)
    spread = values.mean(-2, keepdims=True).std(-1, keepdims=True)
    grey, colour = split_tone(values * (0.2 / (spread + 0.01)))  # so that exposure plays no part
    grey, colour = (x.reshape(*x.shape[:-1], *image.shape[-2:]) for x in (grey, _own_colour(grey, colour)[1]))
    blurs = [grey, *(ndimage.gaussian_filter(grey, sigma, axes=plane) for sigma in (0.6, 1.1, 2, 4))]
    squares = [(finer - coarser) ** 2 for finer, coarser in pairwise(blurs)]
    squares.append(((colour - ndimage.uniform_filter(colour, 3, axes=plane)) ** 2).sum(-3, keepdims=True))
    energies = in_line(ndimage.uniform_filter(np.concatenate(squares, -3), 3, axes=plane), within).clip(0) + FAINT**2
    levels = np.log(energies.mean(-1)) / 2
    floors = np.log(np.quantile(energies[..., [0, 1, 4], :], 0.08, axis=-1)) / 2
    return np.concatenate([levels[..., [0, 1, 2, 4]] - levels[..., 3:4], floors], axis=-1)


def describe_all(pool: Pool, descriptor: Callable[..., np.ndarray], where: str = "interior") -> np.ndarray:
    """A row for each image, of its `interior`, its `background`, its `object`, or the `core` of that: the half
    that is least like the background in colour, since a thin stroke is mixed with what lies behind it."""
    images = (pool.pixels(np.array([row]))[0].numpy() for row in range(len(pool)))
    if where == "interior":
        return np.stack([descriptor(interior(image)) for image in images])
    return np.stack([descriptor(image, region(pool, row, where)) for row, image in enumerate(images)])


def region(pool: Pool, row: int, where: str) -> np.ndarray:
    size = pool.images.frame.size
    if where == "background":
        return ~pool.masks.loose[row] if (~pool.masks.loose[row]).sum() >= 8 else ~middle(size)
    # The object's heart, clear of any background at its edge; where there is no object, the middle.
    depth = ndimage.distance_transform_cdt(pool.masks.objects[row])
    heart = depth >= max(1, np.quantile(depth[depth > 0], 0.5)) if depth.max() > 0 else depth > 0
    if heart.sum() < 16:
        return heart if heart.sum() >= 8 else middle(size)
    if where == "object":
        return heart
    image = pool.pixels(np.array([row]))[0].numpy()
    apart = np.linalg.norm(image - np.median(image[:, region(pool, row, "background")], axis=1)[:, None, None], axis=0)
    return heart & (apart >= np.median(apart[heart]))
