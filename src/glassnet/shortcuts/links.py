"""Whether the data ties a cue to a class. The model plays no part in this."""

from dataclasses import dataclass, field

import numpy as np

from glassnet.intervals import Estimate, more_often, proportion
from glassnet.shortcuts.pool import Pool

FEWEST = 10  # images of a class, to search five and confirm on five
LEAST_DIFFERENCE = 0.35  # between the shares of a class's images, and of the others, that have the cue
DISTINCT = 1.5  # standard deviations between two classes' centres
ON_OBJECT = 0.6  # the share of a whole-image difference that the objects must show too


@dataclass(frozen=True, eq=False)
class Link:
    """How many of the class's images have the cue, and how many of the others; on the confirming half."""

    inside: Estimate
    outside: Estimate
    carriers: np.ndarray = field(repr=False)  # a boolean for each image of the pool
    inherent: bool = False  # only the objects show it, so it may be the class's own nature

    @property
    def strength(self) -> float:
        return self.inside.value - self.outside.value


def searchable(pool: Pool) -> list[int]:
    counts = np.bincount(pool.labels)
    return [int(c) for c in np.flatnonzero((counts >= FEWEST) & (len(pool) - counts >= FEWEST))]


def confirm(pool: Pool, label: int, carriers: np.ndarray) -> Link | None:
    """The link, if the images that the search never saw bear it out."""
    inside, outside = (carriers[~pool.searching & side] for side in (pool.labels == label, pool.labels != label))
    link = Link(proportion(inside), proportion(outside), carriers)
    sure = more_often(inside, outside) < 0.02 / len(searchable(pool))
    return link if sure and link.strength >= LEAST_DIFFERENCE else None


@dataclass(frozen=True, eq=False)
class Centres:
    """Each class's typical descriptor, in units of the spread within a class."""

    whitening: np.ndarray
    centres: dict[int, np.ndarray]

    @classmethod
    def fit(cls, descriptors: np.ndarray, labels: np.ndarray, floor: np.ndarray) -> "Centres":
        """`floor` is each descriptor's least spread: a difference far below it is too faint to count."""
        medians = {int(c): np.median(descriptors[labels == c], axis=0) for c in np.unique(labels)}
        residuals = descriptors - np.stack([medians[c] for c in labels])
        spread = np.hypot(1.4826 * np.median(np.abs(residuals), axis=0), floor)
        clipped = (residuals / spread).clip(-2.5, 2.5)  # the few images that go against their class
        covariance = 0.8 * clipped.T @ clipped / len(labels) + np.diag(0.2 + 0.8 * (floor / spread) ** 2)
        whitening = np.linalg.cholesky(np.linalg.inv(covariance)) / spread[:, None]
        return cls(whitening, {c: median @ whitening for c, median in medians.items()})

    def unlike(self, label: int) -> list[int]:
        return [c for c, centre in self.centres.items() if np.linalg.norm(centre - self.centres[label]) > DISTINCT]

    def resembles(self, descriptors: np.ndarray, label: int) -> np.ndarray:
        """For each image, whether it is nearer to this class than to every class that is unlike it."""
        return (self.nearest(descriptors, label) == label) & bool(self.unlike(label))

    def nearest(self, descriptors: np.ndarray, label: int) -> np.ndarray:
        """For each image, the nearest among this class and those unlike it."""
        choices = [label, *self.unlike(label)] if label in self.centres else list(self.centres)
        centres = np.stack([self.centres[c] for c in choices])
        return np.take(choices, ((centres**2).sum(1) - 2 * descriptors @ self.whitening @ centres.T).argmin(-1))


def find_links(pool: Pool, descriptors: np.ndarray, floor: np.ndarray) -> tuple[dict[int, Link], Centres]:
    """The classes that these descriptors tell from the rest, strongest first."""
    rows = pool.searching if pool.searching.any() else slice(None)  # one image a class leaves nothing to search
    centres = Centres.fit(descriptors[rows], pool.labels[rows], floor)
    links = {c: link for c in searchable(pool) if (link := confirm(pool, c, centres.resembles(descriptors, c)))}
    # If one class of three is tinted, the other two are "not tinted", which is no cue of theirs.
    best = max((link.strength for link in links.values()), default=0)
    kept = sorted((c for c in links if links[c].strength > best - 0.35), key=lambda c: -links[c].strength)
    return {c: links[c] for c in kept}, centres


def shift(pool: Pool, descriptors: np.ndarray, centres: Centres, label: int) -> np.ndarray:
    """How a class's descriptors differ from those of the classes unlike it."""
    unlike = np.isin(pool.labels, centres.unlike(label))
    return np.median(descriptors[pool.labels == label], axis=0) - np.median(descriptors[unlike], axis=0)


def shown_by(pool: Pool, whole: np.ndarray, part: np.ndarray, centres: Centres, label: int) -> float:
    """The share of a class's difference that a part of its images shows."""
    overall, inner = (shift(pool, descriptors, centres, label) @ centres.whitening for descriptors in (whole, part))
    return float(inner @ overall / max(overall @ overall, 1e-9))
