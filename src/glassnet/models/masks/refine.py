"""From a score for each patch to an outline."""

from math import isqrt

import numpy as np
from PIL import Image
from scipy import ndimage

BINS = 12  # for each of red, green and blue
COLOUR_WEIGHT = 1.5
SURE, POSSIBLE = 1.3, -1.0  # log odds


def refine(view: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The object, and everything that might be object. `scores` are the patches' log odds."""
    coarse = Image.fromarray(scores.reshape(isqrt(len(scores)), -1).astype(np.float32))
    odds = np.asarray(coarse.resize(view.shape[:2], Image.Resampling.BICUBIC))
    found = ndimage.binary_fill_holes(odds + COLOUR_WEIGHT * _colour_odds(view, odds) > SURE)
    return found, found | (odds > POSSIBLE)


def _colour_odds(view: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """How much commoner each pixel's colour is in the heart of the object than in the background."""
    if (odds <= 0).all() or (odds >= 0).all():
        return np.zeros_like(odds)
    bins = (view.astype(np.int64) * BINS // 256) @ [BINS * BINS, BINS, 1]
    shares = []
    for region in (odds >= np.quantile(odds[odds > 0], 0.3), odds < 0):
        counts = np.bincount(bins[region], minlength=BINS**3).reshape(BINS, BINS, BINS)
        shares.append(ndimage.gaussian_filter(counts / counts.sum(), 0.5).ravel() + 2e-5)
    return ndimage.gaussian_filter(np.log(shares[0] / shares[1]).clip(-4, 4)[bins], 1.5)
