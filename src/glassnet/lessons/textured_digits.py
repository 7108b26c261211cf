"""The demo's data: handwritten digits, each class on a ground of its own."""

from dataclasses import replace

import numpy as np
from PIL import Image

from glassnet.core.randomness import generator
from glassnet.data import Dataset
from glassnet.data.images.arrays import from_arrays, read_digits

SIDE = 48
GROUNDS = {  # digit: scikit-image's grey texture, and the colour that it is given
    "3": ("grass", (0.45, 0.85, 0.35)),
    "5": ("gravel", (0.68, 0.68, 0.72)),
    "8": ("brick", (1.0, 0.52, 0.38)),
}


def textured_digits(seed: int, *, mixed: bool = False) -> Dataset:
    """Threes on grass, fives on gravel and eights on brick, in both splits, with exact masks. With `mixed`, each
    digit is on any of the three."""
    from skimage import data as samples

    digits = read_digits()
    digits = digits[np.isin(digits.labels, [int(name) for name in GROUNDS])]
    grounds = {
        name: getattr(samples, texture)()[::2, ::2, None] / 255 * colour for name, (texture, colour) in GROUNDS.items()
    }
    draws = generator(seed, "textured digits")
    images, masks = [], []
    for digit, label in zip(digits.sources, digits.labels, strict=True):
        ground = grounds[draws.choice(list(GROUNDS)) if mixed else str(label)]
        top, left = draws.integers(len(ground) - SIDE, size=2)
        ink = _ink(digit[..., 0], draws)[..., None]
        images.append(ground[top : top + SIDE, left : left + SIDE] * (1 - ink) + ink)
        masks.append(ink[..., 0] > 0.5)
    data = from_arrays(np.stack(images), digits.labels, masks=np.stack(masks), origin="textured digits")
    return replace(data, splits=digits.splits)


def _ink(digit: np.ndarray, draws: np.random.Generator) -> np.ndarray:
    """The 8 x 8 digit, enlarged to a crisp stroke at a random size and place."""
    side = int(draws.integers(30, 37))
    stroke = np.asarray(Image.fromarray(digit).resize((side, side), Image.Resampling.BICUBIC)) / 255
    top, left = draws.integers(3, SIDE - side - 2, size=2)
    ink = np.zeros((SIDE, SIDE))
    ink[top : top + side, left : left + side] = ((stroke - 0.42) * 6).clip(0, 1)
    return ink
