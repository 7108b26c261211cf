"""Old and new images side by side, as the model and the teacher see them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from torch.nn import functional as F

from glassnet.core.errors import Unsupported
from glassnet.core.progress import note
from glassnet.core.randomness import generator
from glassnet.data import Dataset, ImageStore
from glassnet.data.holdout import hold_out_images
from glassnet.data.images.near_duplicates import Thumbnails
from glassnet.data.images.store import chunks
from glassnet.models.classifier import Classifier
from glassnet.models.encoders.dinov2 import side_for, summaries
from glassnet.models.masks.cut import unit
from glassnet.shortcuts.shift.new_images import UNLABELLED, Labels, read_new
from glassnet.shortcuts.shift.ridge import Probe, balancing, one_hot

NEW_MOST, TRAINING_MOST, REFERENCE_MOST, TAUGHT_MOST = 2000, 3000, 400, 600  # images, or ten of each class
OLD_WORTH = 4  # labelled new images a class: what all the old ones count for in the teacher, once there are any


@dataclass(frozen=True, eq=False)
class Shift:
    """The teacher is a linear probe on DINOv2's class token, which carries over to another source far better than a
    model's own features. Without it, those and the pixels stand in."""

    clf: Classifier
    old: Dataset  # with the model's class numbers
    given: Dataset  # all the new images
    seed: int
    teacher: bool = True
    thorough: bool = False
    _features: dict[ImageStore, np.ndarray] = field(default_factory=dict)
    _groups: dict[tuple[ImageStore, ...], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, clf: Classifier, old: Dataset, new: Any, labels: Labels | None, **settings: Any) -> Self:
        given = read_new(new, labels, old.classes, channels=clf.frame.channels)
        clf.check_depth(given.sources)
        return cls(clf, old, given, **settings)

    @cached_property
    def new(self) -> ImageStore:
        """Every labelled image, and a random sample that does not depend on which those are."""
        sampled = generator(self.seed, "new").permutation(len(self.given)) < (np.inf if self.thorough else NEW_MOST)
        return ImageStore.of(self.given[sampled | (self.given.labels != UNLABELLED)], self.clf.frame)

    @property
    def labels(self) -> np.ndarray:
        return self.new.data.labels

    @property
    def labelled(self) -> np.ndarray:
        return self.labels != UNLABELLED

    @cached_property
    def _parts(self) -> tuple[Dataset, Dataset]:
        """To learn from, and to compare with: the scored split, or a fifth of the data if it has no other."""
        scored = self.old.splits == self.old.scored().splits[0]
        if not scored.all():
            return self.old[~scored], self.old[scored]
        data = self._some(self.old, np.inf if self.thorough else TRAINING_MOST + REFERENCE_MOST)
        held = hold_out_images(data, 0.2, seed=self.seed)
        return data[~held], data[held]

    def _some(self, data: Dataset, most: float) -> Dataset:
        """Evenly from the classes, so that any first few are."""
        return data[data.shuffled_rows(self.seed)[: int(min(max(most, 10 * len(data.classes)), len(data)))]]

    @cached_property
    def training(self) -> ImageStore:
        return ImageStore.of(self._some(self._parts[0], np.inf if self.thorough else TRAINING_MOST), self.clf.frame)

    @cached_property
    def taught(self) -> ImageStore:
        """The old images that the teacher learns from."""
        return ImageStore.of(self._some(self._parts[0], TAUGHT_MOST), self.clf.frame)

    @cached_property
    def reference(self) -> ImageStore:
        """Old images that neither the model nor the teacher learned from, with the data's own mix of classes."""
        data = self._parts[1]
        drawn = generator(self.seed, "reference").permutation(len(data))
        return ImageStore.of(data[drawn < (np.inf if self.thorough else REFERENCE_MOST)], self.clf.frame)

    @cached_property
    def logits(self) -> np.ndarray:
        return self.clf.score(self.new)

    @cached_property
    def reference_logits(self) -> np.ndarray:
        return self.clf.score(self.reference)

    def features(self, images: ImageStore) -> np.ndarray:
        """The teacher's, of length 1."""
        if images not in self._features:
            self._features[images] = unit(self._seen(images) if self.has_teacher else self._own(images))
        return self._features[images]

    @cached_property
    def has_teacher(self) -> bool:
        try:
            return self.teacher and len(self._seen(self.new[np.arange(1)])) > 0
        except Unsupported as reason:  # offline
            note(f"The model's own features stand in for the teacher's: {reason}")
            return False

    def _seen(self, images: ImageStore) -> np.ndarray:
        return summaries(images.data, self.clf.frame, self.clf.device, side_for(self.old))

    def _own(self, images: ImageStore) -> np.ndarray:
        clf, parts = self.clf, []
        for _, pixels in images.batches(64, "Looking at the images"):
            inner = clf.activations(pixels, clf.head, entering=True) if clf.head else clf.logits(pixels)
            views = inner, F.adaptive_avg_pool2d(pixels, 12) - 0.5
            parts.append(np.hstack([F.normalize(view.flatten(1)).numpy() for view in views]))
        return np.concatenate(parts) + np.float32(1e-9)

    def probe(self, shown: np.ndarray | None = None) -> Probe:
        """The teacher, from the old images and the labelled new ones that it is `shown`. Those count for much more:
        the old ones also teach whatever fails here."""
        rows = np.flatnonzero(self.labelled & shown) if shown is not None else np.arange(0)
        old, count = self.taught.data.labels, len(self.old.classes)
        worth = min(OLD_WORTH * count / len(old), 1) if len(rows) else 1
        return Probe.fit(
            np.vstack([self.features(self.taught), self.features(self.new)[rows]]),
            one_hot(np.concatenate([old, self.labels[rows]]), count),
            np.concatenate([worth * balancing(old), balancing(self.labels[rows])]),
        )

    def best_labels(self, shown: np.ndarray) -> np.ndarray:
        """For each new image, its label if it is `shown`, and else the teacher's."""
        guessed = self.probe(shown)(self.features(self.new)).argmax(1)
        return np.where(self.labelled & shown, self.labels, guessed)

    def folds(self, count: int, *sides: ImageStore) -> np.ndarray:
        """For the images of these `sides`: each label of each in turn, with near-duplicates in one fold. A probe that
        met an image's twin on the other side would learn to be wrong."""
        labels = np.concatenate(
            [side.data.labels + turn * (len(self.old.classes) + 1) for turn, side in enumerate(sides)]
        )
        order, folds = generator(self.seed, "folds").permutation(len(labels)), np.empty(len(labels), dtype=int)
        folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % count
        if sides not in self._groups:
            self._groups[sides] = Thumbnails(np.concatenate([Thumbnails.of(side).levels for side in sides])).copies()
        _, first, groups, sizes = np.unique(
            self._groups[sides], return_index=True, return_inverse=True, return_counts=True
        )
        return np.where(sizes[groups] <= len(labels) / count, folds[first][groups], folds)

    @cached_property
    def unlabelled_classes(self) -> list[str]:
        return [name for label, name in enumerate(self.old.classes) if label not in self.labels]

    @cached_property
    def doubt(self) -> str:
        """Why good answers to the new images would prove nothing; empty if they would."""
        old, new = (
            [hash(image.tobytes()) for rows in chunks(np.arange(len(side)), 256) for image in side.levels(rows)]
            for side in (self.training, self.new)
        )
        copies = int(np.isin(new, old).sum())
        return f"{copies:,} of the {len(new):,} new images are copies of training images." * (2 * copies > len(new))

    def two_sides(self, old: np.ndarray, new: np.ndarray) -> Dataset:
        """These reference images and new ones, as the classes `old` and `new`."""
        parts = self.reference.data[old], self.new.data[new]
        sources = np.fromiter((source for part in parts for source in part.sources), dtype=object)
        names, labels = np.concatenate([part.names for part in parts]), np.repeat([0, 1], list(map(len, parts)))
        return Dataset(self.given.origin, sources, names, labels, ("old", "new"), np.full(len(labels), "all"))
