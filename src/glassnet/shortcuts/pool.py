"""The images that the shortcut tests edit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from glassnet.data import Dataset, Decoded, Frame
from glassnet.data.dataset import rank_in_class
from glassnet.masks import Masks, object_masks
from glassnet.randomness import generator
from glassnet.render.pictures import picture, short

EACH_CLASS, FEWEST, MOST = 24, 240, 720  # images
GROUP = 12  # with more classes than the pool can hold, fewer classes are taken, each with this many images


@dataclass(frozen=True, eq=False)
class Pool:
    images: Decoded
    device: torch.device
    seed: int

    @classmethod
    def draw(cls, data: Dataset, frame: Frame, device: torch.device, *, seed: int, size: int | None = None) -> "Pool":
        """Evenly from the classes; held-out images first, since a model may have memorised the others."""
        if size is None:
            size = min(max(EACH_CLASS * len(np.unique(data.labels)), FEWEST), MOST)
        draws = generator(seed, "pool")
        order = draws.permutation(len(data))
        order = order[np.argsort(data.splits[order] == "train", kind="stable")]
        turn = draws.permutation(len(data.classes))[data.labels[order]]
        order = order[np.lexsort((turn, rank_in_class(data.labels[order]) // GROUP))]
        if data.masks is not None and data.masks.dtype == object:
            order = order[np.argsort([mask is None for mask in data.masks[order]], kind="stable")]
        images = Decoded.of(data[order[:size]], frame)
        if len(images) < min(size, len(data)) < len(data):  # make up for the unreadable ones
            images = Decoded.of(data[order[: 2 * size * size // len(images)]], frame)
            images = images[np.arange(min(size, len(images)))]
        return cls(images, device, seed)

    def __len__(self) -> int:
        return len(self.images)

    @property
    def labels(self) -> np.ndarray:
        return self.images.data.labels

    @cached_property
    def masks(self) -> Masks:
        return object_masks(self.images, self.device)

    def name(self, label: int) -> str:
        return short(self.images.data.classes[label])

    def photo(self, row: int) -> np.ndarray:
        return picture(self.images.pixels(np.array([row]))[0].numpy())
