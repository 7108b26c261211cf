"""The sample of a data set that the blind baselines are fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from glassnet.confounds.baseline import Baseline, Guesses, Skills
from glassnet.confounds.columns import Column, suspect_columns
from glassnet.confounds.views import BAND, SIDE, Glances, levels, views
from glassnet.data import Dataset, Decoded
from glassnet.data.copies import THUMBNAIL, find_copies, joined
from glassnet.data.dataset import rank_in_class
from glassnet.errors import Unsupported

IMAGES, FEWEST_EACH, MOST_EACH = 900, 40, 200
FOLDS = 8
STANDS_OUT = 0.4  # a skill
LIKENESSES, BURST = 3, 5  # of an image's closest likenesses, those within this many places are of its burst


@dataclass(frozen=True, eq=False)
class Survey:
    glances: Glances
    seed: int

    @classmethod
    def of(cls, data: Dataset, *, seed: int, thorough: bool = False) -> "Survey":
        """Of the images that a model learns from: a test split without the confound must not hide it."""
        trained = data.splits == "train"
        inside, outside = (np.bincount(data.labels, side) for side in (trained, ~trained))
        data = data[trained] if (inside >= np.minimum(outside, FEWEST_EACH)).all() else data
        glances = Glances.of(data if thorough else sample(data, seed))
        if len(np.unique(glances.data.labels)) < 2:
            raise Unsupported("The images that can be read are all of one class.")
        return cls(glances, seed)

    @property
    def data(self) -> Dataset:
        return self.glances.data

    @property
    def usual_side(self) -> float:
        """Of the stored photos: the longer one."""
        return float(np.median(self.glances.files[:, 0]))

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {f"column {name}": column for name, column in suspect_columns(self.data).items()}

    def features(self, glances: Glances) -> dict[str, np.ndarray]:
        return views(glances) | {view: column.features(glances.data) for view, column in self.columns.items()}

    @cached_property
    def _features(self) -> dict[str, np.ndarray]:
        return self.features(self.glances)

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        return {view: Baseline(x, self.data.labels, self.folds) for view, x in self._features.items()}

    def guesses(self, others: Glances | None = None) -> dict[str, Guesses]:
        """Each view's answers: cross-validated, or for other images."""
        if others is None:
            return {view: Guesses(fitted.predicted, self.data.labels) for view, fitted in self.baselines.items()}
        features = self.features(others)
        return {
            view: Guesses(fitted.predict(features[view]), others.data.labels) for view, fitted in self.baselines.items()
        }

    def typicality(self, view: str) -> np.ndarray:
        return self.baselines[view].typicality(self._features[view], self.data.labels)

    @cached_property
    def skills(self) -> dict[str, Skills]:
        return blind_skills(self.guesses())

    @cached_property
    def shots(self) -> np.ndarray:
        """A number for each image, shared by near-duplicates and by the frames of one burst or video: files that
        lie close together in their class, and are each other's closest likenesses."""
        copies, labels = (
            find_copies(Decoded.of(replace(self.data, sources=self.glances.thumbnails), THUMBNAIL)),
            self.data.labels,
        )
        links = [np.stack([np.arange(len(copies)), np.unique(copies, return_index=True)[1][copies]])]
        for label in np.unique(labels):
            rows = np.flatnonzero(labels == label)
            looks = np.hstack([self._features[view][rows] for view in ("corners", "thumbnail")])
            alike = KDTree(looks).query(looks, range(1, min(LIKENESSES + 1, len(rows)) + 1), p=1)[1]
            own, turn = np.nonzero(np.abs(alike - np.arange(len(rows))[:, None]) <= min(BURST, len(rows) // FOLDS))
            links.append(rows[np.stack([own, alike[own, turn]])])
        return joined(np.concatenate(links, axis=1), len(labels))

    @cached_property
    def folds(self) -> np.ndarray:
        """Runs of neighbouring files, which are often of one session or patient. A shot lies in one fold, unless it
        is most of its class: the other folds would have nothing like it to learn from."""
        labels, counts = self.data.labels, np.bincount(self.data.labels)[self.data.labels]
        folds = rank_in_class(labels) * FOLDS // counts
        _, first, sizes = np.unique(self.shots, return_index=True, return_counts=True)
        return np.where(sizes[self.shots] <= counts * 3 / 4, folds[first][self.shots], folds)

    @cached_property
    def has_subjects(self) -> bool:
        """Whether the middle of a picture can be told from its side at the same height. In a scene or on a surface
        it hardly can."""
        band = self.glances.colours[:, :, BAND]
        width = BAND.stop - BAND.start
        side = np.where(np.arange(len(band))[:, None, None, None] % 2, band[..., :width], band[..., SIDE - width :])
        parts = [
            np.hstack([levels(x), levels(np.abs(np.diff(x))), levels(np.abs(np.diff(x, axis=2)))])
            for x in (band[..., BAND], side)
        ]
        changes, places = np.vstack([parts[0] - parts[1], parts[1] - parts[0]]), np.repeat([0, 1], len(band))
        return (
            Guesses(Baseline(changes, places, np.tile(self.folds, 2)).predicted, places).skills[None].value
            >= STANDS_OUT
        )


def sample(data: Dataset, seed: int) -> Dataset:
    """Evenly from the classes, in the data's own order."""
    each = np.clip(IMAGES // len(np.unique(data.labels)), FEWEST_EACH, MOST_EACH)
    rows = data.shuffled_rows(seed)
    return data[np.sort(rows[rank_in_class(data.labels[rows]) < each])]


def blind_skills(guesses: dict[str, Guesses]) -> dict[str, Skills]:
    """Each view's skills. A tightly cropped subject touches the border but seldom fills the corners, so the border
    counts only where the corners have at least half of its skill."""
    skills = {view: found.skills for view, found in guesses.items()}
    border, corners = skills["border"], skills["corners"]
    return skills | {"border": {c: corners[c] if corners[c].value < e.value / 2 else e for c, e in border.items()}}
