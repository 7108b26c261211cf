"""A first, rough split of one image's patches into object and background."""

import numpy as np
from scipy.linalg import eigh

from glassnet.masks.embeddings import GRID

ALIKE = 0.2  # the cosine above which two patches are joined

BORDER = np.pad(np.zeros((GRID - 2, GRID - 2), dtype=bool), 1, constant_values=True).ravel()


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
    return side if side[BORDER].mean() < 0.5 else ~side
