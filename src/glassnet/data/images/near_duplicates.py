"""Near-duplicates among images, in memory that grows with their number alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from glassnet.data.images.alignment import SIDE, evidence, resampling
from glassnet.data.images.frame import Frame
from glassnet.data.images.store import ImageStore, chunks

THUMBNAIL = Frame((SIDE, SIDE))  # of the whole photo, whatever the model's crop
WAVES, COLOUR_WAVES = 6, 2  # along each side: the coarse shapes that resizing and JPEG leave alone
SEARCHED, NEIGHBOURS = 14, 8  # dimensions in a tree, and candidates for each image
SAME, NEAR = 0.012, 0.15  # distances between fingerprints
APART = 0.35  # of the distance to the furthest candidate
ALIGNED, STRANGERS = 10, 20  # candidates for a mirrored, turned or cropped copy; and neighbours past which none is
EVIDENCE, BEYOND = 110, 1.6  # nats that such a copy shares with its original; and times as many as strangers do
CROPS = ((0.0, 0.8), (0.2, 1.0), (0.08, 0.92))  # of a side, to learn which statistics a crop leaves alone
_BASIS = fft.dct(np.eye(SIDE, dtype=np.float32), axis=0, norm="ortho")[:WAVES]
_MIRRORED = np.resize(
    np.array([1, -1], np.float32), WAVES**2 + 3 * COLOUR_WAVES**2
)  # mirroring flips the odd waves across


class _Index:
    """Near neighbours, by the points' main axes."""

    def __init__(self, points: np.ndarray) -> None:
        self.points, centred = points, points - points.mean(0)
        self._axes = np.linalg.eigh(centred.T @ centred)[1][:, -SEARCHED:]
        self._tree = KDTree(points @ self._axes)

    def nearest(self, points: np.ndarray, count: int) -> np.ndarray:
        return self._tree.query(points @ self._axes, range(1, min(count, len(self.points)) + 1), eps=1)[1]

    def neighbours(self, rows: np.ndarray, count: int) -> np.ndarray:
        return self.nearest(self.points[rows], count + 1)[:, 1:]


@dataclass(frozen=True, eq=False)
class Thumbnails:
    levels: np.ndarray  # N x C x SIDE x SIDE, uint8

    @classmethod
    def of(cls, images: ImageStore) -> Self:
        down, across = (resampling(side, SIDE) for side in images.frame.size)
        parts = (images.levels(rows) for rows in chunks(np.arange(len(images)), 128))
        fits = images.frame.size == THUMBNAIL.size
        return cls(np.concatenate([x if fits else np.rint(down @ x @ across.T).astype(np.uint8) for x in parts]))

    def copies(self, of: np.ndarray | None = None) -> np.ndarray:
        """A group's number for each image; copies of one another share it. Only the groups `of` these images are
        looked for, if a boolean is given for each."""
        first, members = self._distinct
        asked = np.zeros(len(first), dtype=bool)
        waiting, links = np.unique(members if of is None else members[of]), [np.empty((2, 0), dtype=int)]
        while len(waiting):
            asked[waiting] = True
            found = [search(rows) for rows in chunks(waiting, 1024) for search in (self._resized, self._realigned)]
            links += found
            reached = np.unique(np.concatenate(found, axis=1))
            waiting = reached[~asked[reached]]
        ends = np.concatenate(links, axis=1)
        graph = coo_array((np.ones(ends.shape[1], dtype=bool), tuple(ends)), shape=(len(first),) * 2)
        return connected_components(graph, directed=False)[1][members]

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The row of each different thumbnail, and each row's place among those."""
        places: dict[int, int] = {}
        members = np.array([places.setdefault(hash(image.tobytes()), len(places)) for image in self.levels])
        return np.unique(members, return_index=True)[1], members

    def _pixels(self, places: np.ndarray) -> np.ndarray:
        return self.levels[self._distinct[0][places]] / np.float32(255)

    def _each(self, describe: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.concatenate([describe(self._pixels(part)) for part in chunks(np.arange(len(self._distinct[0])), 512)])

    @cached_property
    def _prints(self) -> _Index:
        return _Index(self._each(fingerprints))

    @cached_property
    def _statistics(self) -> _Index:
        """In units of how far a crop or another exposure moves them."""
        sample = self._pixels(np.linspace(0, len(self._distinct[0]) - 1, 64).astype(int))
        cuts = [resampling(SIDE, SIDE, *span) for span in CROPS]
        edited = ((cuts[i] @ sample @ cuts[i - 1].T * gain).clip(max=1) for i, gain in enumerate((1, 0.85, 1.15)))
        moves = np.concatenate([statistics(each) for each in edited]) - np.tile(statistics(sample), (len(CROPS), 1))
        sizes, axes = np.linalg.eigh(moves.T @ moves / len(moves))
        return _Index(self._each(statistics) @ (axes / np.sqrt(sizes.clip(min=0) + 0.01 * sizes.mean() + 1e-12)))

    def _resized(self, rows: np.ndarray) -> np.ndarray:
        """Two handwritten ones can be closer than a photo and its copy, so a near pair must also stand apart from
        the images round it."""
        prints, found = self._prints.points, []
        for asked in (prints[rows], prints[rows] * _MIRRORED[: prints.shape[1]]):
            candidates = self._prints.nearest(asked, NEIGHBOURS + 1)
            distances = np.linalg.norm(asked[:, None] - prints[candidates], axis=2)
            first, second = np.nonzero(distances <= np.clip(APART * distances.max(axis=1, keepdims=True), SAME, NEAR))
            found.append([rows[first], candidates[first, second]])
        return np.concatenate(found, axis=1)

    def _realigned(self, rows: np.ndarray) -> np.ndarray:
        candidates = self._statistics.neighbours(rows, ALIGNED)
        found = self._evidence(rows, candidates)
        first, second = np.nonzero(found >= (self._enough if (found >= EVIDENCE).any() else EVIDENCE))
        return np.stack([rows[first], candidates[first, second]])

    @cached_property
    def _enough(self) -> float:
        """Different digits or chest X-rays match in some detail too. Distant neighbours show how much."""
        rows = np.unique(np.linspace(0, len(self._statistics.points) - 1, 100).astype(int))
        ranked = self._statistics.neighbours(rows, STRANGERS + ALIGNED)
        strangers = ranked[:, np.clip(ranked.shape[1] * STRANGERS // (STRANGERS + ALIGNED), 3, None) :]
        usual = np.quantile(self._evidence(rows, strangers).max(1), 0.97) if strangers.size else 0
        return max(EVIDENCE, BEYOND * float(usual))

    def _evidence(self, rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        used, places = np.unique(np.column_stack([rows, candidates]), return_inverse=True)
        places = places.reshape(len(rows), -1)
        return evidence(self._pixels(used).mean(1), places[:, 0], places[:, 1:])


def fingerprints(pixels: np.ndarray) -> np.ndarray:
    """The coarsest waves of brightness and of colour, over the image's contrast."""
    waves = _BASIS @ pixels @ _BASIS.T / SIDE
    grey = waves.mean(axis=1, keepdims=True)
    shapes = grey.reshape(len(pixels), -1).copy()
    shapes[:, 0] /= 8  # the mean counts for a little, or all plain images would be one
    colours = (waves - grey)[..., :COLOUR_WAVES, :COLOUR_WAVES].reshape(len(pixels), -1) / 4
    return np.hstack([shapes, colours]) / (np.linalg.norm(shapes[:, 1:], axis=1, keepdims=True) + 0.0125)


def statistics(pixels: np.ndarray) -> np.ndarray:
    """What mirroring and quarter turns leave alone: the levels of grey and of each colour, how they go together, how
    the middle differs, how rough they are, and the size of the coarsest waves."""
    grey = pixels.mean(1, keepdims=True)
    planes = np.concatenate([grey, 2 * (pixels - grey)[:, :: 2 if pixels.shape[1] == 3 else 1]], axis=1)
    flat = planes.reshape(*planes.shape[:2], -1)
    levels = np.sort(flat)[..., np.array([3, 10, 25, 40, 50, 60, 75, 90, 97]) * SIDE * SIDE // 100]
    centred = flat - flat.mean(2, keepdims=True)
    together = (centred @ centred.mT / SIDE**2)[:, *np.triu_indices(planes.shape[1])]
    middle = planes[..., SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].mean((2, 3))
    rough = [np.abs(np.diff(planes, axis=axis)).mean((2, 3)) for axis in (2, 3)]
    waves = _BASIS[:3] @ grey[:, 0] @ _BASIS[:3].T / SIDE
    even = np.where(np.arange(3)[:, None] % 2 | np.arange(3) % 2, np.abs(waves), waves)
    shapes = [pick(even, even.mT)[:, *np.triu_indices(3)] for pick in (np.maximum, np.minimum)]
    parts = *shapes, levels.reshape(len(pixels), -1), together / np.sqrt(np.abs(together) + 1e-4), middle
    return np.hstack([*parts, 2 * np.maximum(*rough), 2 * np.minimum(*rough)])
