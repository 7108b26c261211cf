"""Plain qualities of an image, by which a weak slice is found and named."""

import numpy as np

from glassnet.confounds.views import OPPONENTS, grain

QUALITIES = (  # what the low and the high end of each are called
    ("dark", "bright"), ("low in contrast", "high in contrast"), ("bluish", "reddish"), ("purplish", "greenish"),
    ("dull in colour", "colourful"), ("blurred", "sharp"), ("smooth", "noisy"),
)  # fmt: skip


def qualities_of(photo: np.ndarray) -> list[float]:
    """Of H x W x 3 bytes, in the order of `QUALITIES`."""
    pixels = photo.reshape(-1, 3)
    grey, *colours = OPPONENTS / 255 @ pixels[:: 1 + len(pixels) // 6000].T
    black, white = np.quantile(grey, [0.02, 0.98])
    _, sharpness, _, noise, *_ = grain(photo)
    return [grey.mean(), white - black, *np.mean(colours, axis=1), np.std(colours, axis=1).sum(), sharpness, noise]
