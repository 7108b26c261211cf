"""Masks for a data set: the user's own, or found with one probe that is fitted to all its images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from glassnet.core.distributed import divided, team
from glassnet.core.lazy import once_a_row
from glassnet.core.progress import track
from glassnet.data import ImageStore
from glassnet.data.images.mask_files import given_masks
from glassnet.data.images.store import chunks
from glassnet.models.encoders.dinov2 import Embedding, embed, side_for, trim_cache
from glassnet.models.masks.backdrop import backdrop_masks, has_backdrop
from glassnet.models.masks.cut import normalised_cut, unit
from glassnet.models.masks.refine import refine

PROBE_FEWEST, PROBE_MOST = 60, 200  # images; between these, a quarter
Origin = Literal["given", "backdrop", "dinov2", "middle"]
MARGIN = 0.02  # of the image's side, added round everything that might be object


@dataclass(frozen=True, eq=False)
class Masks:
    """N x H x W booleans in the model's frame."""

    objects: np.ndarray
    loose: np.ndarray  # surely covers the object: what is left is background alone
    origin: Origin

    @property
    def usable(self) -> np.ndarray:
        """For each image, whether it has both an object and a background."""
        return (self.objects.mean(axis=(1, 2)) > 0.005) & (self.loose.mean(axis=(1, 2)) < 0.95)


@dataclass(frozen=True, eq=False)
class LazyMasks:
    """A mask costs several passes of most models, so each is found when a test first asks for it."""

    both: Callable[[np.ndarray], np.ndarray]  # of some rows, N x 2 x H x W
    origin: Origin
    missing: str = ""  # why the middle stands in for the objects

    @classmethod
    def of(cls, images: ImageStore, device: torch.device) -> "LazyMasks":
        if images.data.masks is not None:
            given = given_masks(images.data, images.frame)
            return cls(np.stack([given, _with_margin(given)], axis=1).__getitem__, "given")
        if has_backdrop(images):
            return cls(np.stack(backdrop_masks(images), axis=1).__getitem__, "backdrop")
        embedded = partial(_embedded, images, device, side_for(images.data))
        count = np.clip(len(images) // 4, PROBE_FEWEST, PROBE_MOST)
        weights, bias = _fit_probe([embedding for _, embedding in embedded(images.data.shuffled_rows(0)[:count])])

        def find(rows: np.ndarray) -> Iterator[np.ndarray]:
            for view, embedding in embedded(rows):
                found = refine(view, unit(embedding.patches) @ weights + bias)
                objects, loose = (_resized(mask, images.frame.size) for mask in found)
                yield np.stack([objects, _with_margin(loose)])

        trim_cache()
        return cls(once_a_row(find), "dinov2")

    def __getitem__(self, rows: np.ndarray) -> Masks:
        both = self.both(rows) if len(rows) else np.zeros((0, 2, 1, 1), dtype=bool)
        return Masks(both[:, 0], both[:, 1], self.origin)

    def usable(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self[part].usable for part in chunks(rows, 256) or [rows]])


def object_masks(images: ImageStore, device: torch.device) -> Masks:
    return LazyMasks.of(images, device)[np.arange(len(images))]


def _resized(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(mask.astype(np.float32)).resize(size[::-1], Image.Resampling.BILINEAR)) > 0.5


def _with_margin(masks: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(masks, 2 * max(1, round(MARGIN * min(masks.shape[-2:]))) + 1, axes=(-2, -1))


def _embedded(
    images: ImageStore, device: torch.device, side: int, order: np.ndarray
) -> Iterator[tuple[np.ndarray, Embedding]]:
    """Cut from the photos themselves, since the model's own input may be too small to show the object."""

    def seen(rows: np.ndarray, share: slice) -> list[tuple[np.ndarray, Embedding]]:
        views = np.stack(
            [images.frame.view(images.frame.open(images.data.sources[row]), (side, side)) for row in rows[share]]
        )
        return list(zip(views, embed(views, device), strict=True))

    for rows in track(chunks(order, team().size * (4 if device.type == "cpu" else 32)), "Finding the objects"):
        yield from chain.from_iterable(divided(partial(seen, rows), len(rows)))


def _fit_probe(embeddings: list[Embedding]) -> tuple[np.ndarray, float]:
    """Patches that the cut calls object and the network attends to, against those it calls background.

    A single image's cut is often wrong; what the cuts of a data set agree on seldom is.
    """
    from sklearn.linear_model import LogisticRegression

    inside = np.stack([normalised_cut(embedding.patches) for embedding in embeddings])
    attended = np.stack([e.attention > np.median(e.attention) for e in embeddings])
    used = ~inside | attended
    features = np.concatenate([unit(e.patches[keep]) for e, keep in zip(embeddings, used, strict=True)])
    if len(np.unique(inside[used])) < 2:  # blank images
        return np.zeros(features.shape[1]), -10.0
    probe = LogisticRegression(C=25_600 / inside.size, max_iter=300).fit(features, inside[used])
    return probe.coef_[0], float(probe.intercept_[0])
