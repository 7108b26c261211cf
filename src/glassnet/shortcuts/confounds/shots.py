"""Which images show one scene: the frames of a burst or a video, and near-duplicates."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import pdist, squareform

from glassnet.data.images.near_duplicates import Thumbnails
from glassnet.shortcuts.confounds.views import SIDE, ImageViews

LIKENESSES = 3  # the closest images of its class, among which an image's burst is looked for
BURST = 5  # places in the order of the files
CLOSE = 0.4  # of an image's usual distance from those of its class


def find_shots(glances: ImageViews, largest: float) -> tuple[np.ndarray, np.ndarray]:
    """A burst's number for each image, and a shot's.

    A burst is files that are neighbours and are each other's closest likenesses, where that is far commoner than
    chance would make it. A shot also takes in near-duplicates from anywhere, up to the share `largest` of its class:
    a cue on part of a class makes its images alike too.
    """
    labels, thumbnails = glances.data.labels, glances.thumbnails
    coarse = thumbnails.reshape(-1, 8, SIDE // 8, 8, SIDE // 8, 3).sum(2).sum(3) / (SIDE // 8) ** 2
    looks = np.log(coarse + 20).reshape(len(labels), -1)  # so that dark images differ too
    copies = Thumbnails(glances.prints).copies()
    neighbours, close = [], list(enumerate(np.unique(copies, return_index=True)[1][copies]))
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        apart, reach = squareform(pdist(looks[rows], "cityblock")), min(BURST, largest * len(rows))
        alike = np.argsort(apart, axis=1, kind="stable")[:, 1 : LIKENESSES + 1]
        pairs = np.stack(np.broadcast_arrays(rows[:, None], rows[alike]), axis=2)
        distances, near = (
            np.take_along_axis(apart, alike, axis=1),
            np.abs(alike - np.arange(len(rows))[:, None]) <= reach,
        )
        if near.any() and near[:, 0].mean() > 2 * (2 * reach / len(rows)):
            neighbours += pairs[near].tolist()
        within = distances < CLOSE * np.median(apart, axis=1, keepdims=True)
        close += pairs[within][np.argsort(distances[within], kind="stable")].tolist()
    groups, most = DisjointSet(range(len(labels))), largest * np.bincount(labels)[labels]
    for pair in neighbours:
        groups.merge(*pair)
    bursts = _numbered(groups)
    for first, second in close:
        if groups.subset_size(first) + groups.subset_size(second) <= max(most[first], 2):
            groups.merge(first, second)
    return bursts, _numbered(groups)


def _numbered(groups: DisjointSet) -> np.ndarray:
    return np.unique([groups[row] for row in groups], return_inverse=True)[1]
