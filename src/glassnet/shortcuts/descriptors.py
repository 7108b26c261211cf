"""A few plain numbers for an image, or a region of it: its tone, and its grain."""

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


def split_tone(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """C x ... as its grey level and its two opponent colours."""
    grey = image.mean(0)
    return grey, np.tensordot(OPPONENTS, image, 1) if len(image) == 3 else np.zeros((2, *grey.shape))


def _own_colour(grey: np.ndarray, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the colour changes with brightness, and the colour that neither that nor a flat cast accounts for."""
    centred, flat = (grey - grey.mean()).ravel(), colour.reshape(2, -1)
    slope = flat @ centred / (centred @ centred + 1e-4 * len(centred))
    return slope, (flat - flat.mean(1, keepdims=True) - slope[:, None] * centred).reshape(colour.shape)


def interior(image: np.ndarray) -> np.ndarray:
    """Without the margin, where a frame or a caption would pass for a tint or for noise."""
    y, x = (int(MARGIN * side) for side in image.shape[-2:])
    return image[..., y : image.shape[-2] - y, x : image.shape[-1] - x]


def tone(image: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """The black level, white level and mean; the mean colour, its change with brightness, and what is left."""
    inside = image.reshape(len(image), -1) if within is None else image[:, within]
    grey, colour = split_tone(inside[:, :: 1 + inside.shape[1] // 6000])
    black, white = np.quantile(grey, [0.02, 0.98])
    slope, left = _own_colour(grey, colour)
    return np.array([black, white, grey.mean(), *colour.mean(1), *slope, np.sqrt((left**2).mean())])


def grain(image: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """Log energies: three fine bands and the colour detail, each against a coarser band (sharpness); and the
    quietest parts of two bands and of the colour (noise)."""
    grey, colour = split_tone(image * np.float32(0.2 / (image.mean(0).std() + 0.01)))  # so that exposure plays no part
    blurs = [grey, *(ndimage.gaussian_filter(grey, sigma) for sigma in (0.6, 1.1, 2, 4))]
    bands = [finer - coarser for finer, coarser in pairwise(blurs)]
    colour = _own_colour(grey, colour)[1]
    bands.append(np.hypot(*(colour - ndimage.uniform_filter(colour, (1, 3, 3)))))
    energies = [
        ndimage.uniform_filter(band**2, 3)[... if within is None else within].clip(0) + FAINT**2 for band in bands
    ]
    levels = np.log([energy.mean() for energy in energies]) / 2
    floors = np.log([np.quantile(energies[i], 0.08) for i in (0, 1, 4)]) / 2
    return np.array([*(levels[:3] - levels[3]), levels[4] - levels[3], *floors])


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
