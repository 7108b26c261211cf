"""Objects on one flat colour, as on a scan or under a digit, need no network to be found."""

import numpy as np

from glassnet.data import ImageStore

SAME, DIFFERENT = 0.03, 0.1  # distances from the backdrop's colour
SAMPLE = 100


def middle(size: tuple[int, ...], radius: float = 0.36) -> np.ndarray:
    """The ellipse where photographers put their subject."""
    y, x = ((np.arange(side) + 0.5) / side - 0.5 for side in size)
    return np.hypot(y[:, None], x) < radius


def has_backdrop(images: ImageStore) -> bool:
    """Whether in most images one colour fills much of the picture, and most of its edge."""
    flat = _distances(images.pixels(images.data.shuffled_rows(0)[:SAMPLE]).numpy()) < SAME
    plain = (flat.mean(axis=(1, 2)) > 0.4) & (flat[:, ~middle(images.frame.size, 0.42)].mean(1) > 0.5)
    return bool(plain.mean() >= 0.8)


def backdrop_masks(images: ImageStore) -> tuple[np.ndarray, np.ndarray]:
    """The object, and everything that might be object."""
    masks = np.empty((2, len(images), *images.frame.size), dtype=bool)
    for rows, pixels in images.batches(64, "Finding the objects"):
        distances = _distances(pixels.numpy())
        masks[:, rows] = distances > DIFFERENT, distances > SAME
    return masks[0], masks[1]


def _distances(pixels: np.ndarray) -> np.ndarray:
    outer = pixels[..., ~middle(pixels.shape[2:], 0.42) | (min(pixels.shape[2:]) < 4)]
    return np.abs(pixels - np.median(outer, axis=2)[..., None, None]).max(axis=1)
