"""A first, rough split of one image's patches into object and background."""

from math import isqrt

import numpy as np
from scipy.linalg import eigh

ALIKE = 0.2  # the cosine above which two patches are joined


def unit(patches: np.ndarray) -> np.ndarray:
    patches = patches.astype(np.float32)
    return patches / np.linalg.norm(patches, axis=-1, keepdims=True)


def normalised_cut(patches: np.ndarray) -> np.ndarray:
    """Cut the graph of similar patches in two (as TokenCut, Wang et al., 2022); the side with less of
    the border is the object."""
    features = unit(patches)
    joined = np.where(features @ features.T > ALIKE, 1, 1e-5)
    scale = 1 / np.sqrt(joined.sum(1))
    second = len(joined) - 2
    vector = eigh(joined * scale * scale[:, None], subset_by_index=(second, second))[1][:, 0] * scale
    side = vector > vector.mean()
    border = np.pad(np.zeros((isqrt(len(side)) - 2,) * 2, dtype=bool), 1, constant_values=True).ravel()
    return side if side[border].mean() < 0.5 else ~side
