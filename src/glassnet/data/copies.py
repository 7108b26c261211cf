"""Exact and near copies among images, in memory that grows with their number alone."""

import numpy as np
from scipy import fft
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from glassnet.data.decoded import Decoded, chunks
from glassnet.data.frame import Frame

THUMBNAIL = Frame((16, 16))  # of the whole photo, whatever the model's crop
WAVES, COLOUR_WAVES = 6, 2  # along each side: the coarse shapes that resizing and JPEG leave alone
SEARCHED, NEIGHBOURS = 14, 8  # dimensions in the tree, and candidates for each image
SAME, NEAR = 0.012, 0.15  # distances between fingerprints
APART = 0.35  # of the distance to the furthest candidate


def find_copies(thumbnails: Decoded) -> np.ndarray:
    """A group's number for each image; copies of one another share it.

    Two handwritten ones can be closer than a photo and its copy, so a near pair must also stand apart from
    the images round it.
    """
    prints = np.concatenate(
        [fingerprints(thumbnails.levels(rows) / np.float32(255)) for rows in chunks(np.arange(len(thumbnails)), 512)]
    )
    prints, members = np.unique(prints, axis=0, return_inverse=True)
    centred, count = prints - prints.mean(0), min(NEIGHBOURS + 1, len(prints))
    main = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -SEARCHED:]
    tree, pairs = KDTree(main), []
    for rows in chunks(np.arange(len(prints)), 4096):
        candidates = tree.query(main[rows], range(1, count + 1), eps=0.5)[1]
        distances = np.linalg.norm(prints[rows, None] - prints[candidates], axis=2)
        limits = np.clip(APART * distances.max(axis=1, keepdims=True), SAME, NEAR)
        first, second = np.nonzero(distances <= limits)
        pairs.append([rows[first], candidates[first, second]])
    ends = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(ends.shape[1], dtype=bool), tuple(ends)), shape=(len(prints),) * 2)
    return connected_components(links, directed=False)[1][members.ravel()]


def fingerprints(pixels: np.ndarray) -> np.ndarray:
    """The coarsest waves of brightness and of colour, over the image's contrast."""
    waves = fft.dctn(pixels, axes=(2, 3), norm="ortho")
    grey = waves.mean(axis=1, keepdims=True)
    shapes = grey[..., :WAVES, :WAVES].reshape(len(pixels), -1)
    shapes[:, 0] /= 8  # the mean counts for a little, or all plain images would be one
    colours = (waves - grey)[..., :COLOUR_WAVES, :COLOUR_WAVES].reshape(len(pixels), -1) / 4
    return np.hstack([shapes, colours]) / (np.linalg.norm(shapes[:, 1:], axis=1, keepdims=True) + 0.2)
