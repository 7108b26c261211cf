"""Which images show one scene: near-duplicates, and the frames of a burst or a video."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import pdist, squareform

from glassnet.confounds.views import SIDE, Glances
from glassnet.data import Decoded
from glassnet.data.copies import THUMBNAIL, find_copies

LIKENESSES = 3  # the closest images of its class, among which an image's burst is looked for
BURST = 5  # places in the order of the files
CLOSE = 0.4  # of an image's usual distance from those of its class


def find_shots(glances: Glances, largest: float) -> np.ndarray:
    """A number for each image, from 0 without gaps. Two that are much alike are of one shot if their files are
    neighbours. If not, they must be closer still, and the shot stay within the share `largest` of its class: a cue
    on part of a class also makes its images alike."""
    labels, thumbnails = glances.data.labels, glances.thumbnails
    coarse = thumbnails.reshape(-1, 8, SIDE // 8, 8, SIDE // 8, 3).sum(2).sum(3) / (SIDE // 8) ** 2
    looks, shots = np.log(coarse + 20).reshape(len(labels), -1), DisjointSet(range(len(labels)))  # dark ones differ too
    copies = find_copies(Decoded.of(replace(glances.data, sources=thumbnails), THUMBNAIL))
    for row, first in enumerate(np.unique(copies, return_index=True)[1][copies]):
        shots.merge(row, first)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        apart = squareform(pdist(looks[rows], "cityblock"))
        alike, usual = np.argsort(apart, axis=1, kind="stable")[:, : LIKENESSES + 1], np.median(apart, axis=1)
        distances = np.take_along_axis(apart, alike, axis=1)
        neighbours = np.abs(alike - np.arange(len(rows))[:, None]) <= min(BURST, largest * len(rows))
        close = np.argwhere(neighbours | (distances < CLOSE * usual[:, None]))
        for own, turn in close[np.lexsort((distances[tuple(close.T)], ~neighbours[tuple(close.T)]))]:
            pair = rows[own], rows[alike[own, turn]]
            if neighbours[own, turn] or sum(map(shots.subset_size, pair)) <= largest * len(rows):
                shots.merge(*pair)
    return np.unique([shots[row] for row in range(len(labels))], return_inverse=True)[1]
