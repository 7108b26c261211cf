"""The images that the shortcut tests and the repair edit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from glassnet.core.errors import Unsupported
from glassnet.core.randomness import generator
from glassnet.data import Dataset, ImageStore
from glassnet.data.dataset import rank_in_class
from glassnet.models.classifier import Classifier
from glassnet.models.masks import LazyMasks
from glassnet.models.masks.backdrop import middle
from glassnet.render.pictures import picture, short
from glassnet.shortcuts.confounds.views import ImageViews, views

T = TypeVar("T")
EACH_CLASS, FEWEST, MOST = 24, 240, 720  # images
GROUP = 12  # with more classes than the pool can hold, fewer classes are taken, each with this many images


@dataclass(frozen=True, eq=False)
class Pool:
    images: ImageStore
    clf: Classifier
    seed: int
    part_of: tuple["Pool", np.ndarray] | None = None  # whose masks it shares, and its rows there
    _measured: dict[object, Any] = field(default_factory=dict, init=False)

    @classmethod
    def draw(cls, data: Dataset, clf: Classifier, *, seed: int, size: int | None = None) -> "Pool":
        size, order = (
            size or int(np.clip(EACH_CLASS * len(np.unique(data.labels)), FEWEST, MOST)),
            drawing_order(data, seed),
        )
        images = ImageStore.of(data[order[:size]], clf.frame)
        if len(images) < size < len(data):  # make up for the unreadable ones
            images = ImageStore.of(data[order[: 2 * size * size // len(images)]], clf.frame)
            images = images[np.arange(min(size, len(images)))]
        return cls(images, clf, seed)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: np.ndarray) -> "Pool":
        return replace(self, images=self.images[rows], part_of=(self, rows))

    @property
    def labels(self) -> np.ndarray:
        return self.images.data.labels

    @cached_property
    def order(self) -> np.ndarray:
        """The rows as the tests take them: any first few are spread over the classes."""
        return self.images.data.shuffled_rows(0)

    @cached_property
    def masks(self) -> LazyMasks:
        if self.part_of is not None:
            whole, places = self.part_of[0].masks, self.part_of[1]
            return replace(whole, both=lambda rows: whole.both(places[rows]))
        try:
            return LazyMasks.of(self.images, self.clf.device)
        except Unsupported as reason:  # offline
            centre = middle(self.images.frame.size)
            return LazyMasks(lambda rows: np.broadcast_to(centre, (len(rows), 2, *centre.shape)), "middle", str(reason))

    @cached_property
    def logits(self) -> np.ndarray:
        return self.clf.score(self.images)

    @cached_property
    def views(self) -> dict[str, np.ndarray]:
        return views(ImageViews.of(self.images.data))

    def remembered(self, measure: Callable[["Pool"], T]) -> T:
        """What a cue has measured of these images, once."""
        if measure not in self._measured:
            self._measured[measure] = measure(self)
        return self._measured[measure]

    def pixels(self, rows: np.ndarray) -> Tensor:
        return self.images.pixels(rows)

    def name(self, label: int) -> str:
        return short(self.images.data.classes[label])

    def photo(self, row: int) -> np.ndarray:
        return picture(self.pixels(np.array([row]))[0].numpy())


def drawing_order(data: Dataset, seed: int) -> np.ndarray:
    """Evenly from the classes; held-out images first, since a model may have memorised the others."""
    draws = generator(seed, "pool")
    order = draws.permutation(len(data))
    order = order[np.argsort(data.splits[order] == "train", kind="stable")]
    turn = draws.permutation(len(data.classes))[data.labels[order]]
    order = order[np.lexsort((turn, rank_in_class(data.labels[order]) // GROUP))]
    if data.masks is not None and data.masks.dtype == object:
        order = order[np.argsort([mask is None for mask in data.masks[order]], kind="stable")]
    return order
