"""Masks for a data set: the user's own, or found with one probe that is fitted to all its images."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import Literal

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from glassnet.core.distributed import divided, team
from glassnet.core.progress import track
from glassnet.data import ImageStore
from glassnet.data.images.mask_files import given_masks
from glassnet.data.images.store import chunks
from glassnet.models.encoders.dinov2 import Embedding, embed, side_for, trim_cache
from glassnet.models.masks.backdrop import backdrop_masks, has_backdrop
from glassnet.models.masks.cut import normalised_cut, unit
from glassnet.models.masks.refine import refine

PROBE_IMAGES = 200
MARGIN = 0.02  # of the image's side, added round everything that might be object


@dataclass(frozen=True, eq=False)
class Masks:
    """N x H x W booleans in the model's frame."""

    objects: np.ndarray
    loose: np.ndarray  # surely covers the object: what is left is background alone
    origin: Literal["given", "backdrop", "dinov2", "middle"]
    missing: str = ""  # why the middle stands in for the objects

    @cached_property
    def usable(self) -> np.ndarray:
        """For each image, whether it has both an object and a background."""
        return (self.objects.mean(axis=(1, 2)) > 0.005) & (self.loose.mean(axis=(1, 2)) < 0.95)


def object_masks(images: ImageStore, device: torch.device) -> Masks:
    if images.data.masks is None and has_backdrop(images):
        return Masks(*backdrop_masks(images), "backdrop")
    given = images.data.masks is not None
    objects, loose = (given_masks(images.data, images.frame),) * 2 if given else _find(images, device)
    reach = max(1, round(MARGIN * min(images.frame.size)))
    loose = ndimage.maximum_filter(loose, size=(1, 2 * reach + 1, 2 * reach + 1))
    return Masks(objects, loose, "given" if given else "dinov2")


def whole_image_features(images: ImageStore, device: torch.device) -> np.ndarray:
    """Each image's mean patch feature, of length 1: near means that they show similar things."""
    return unit(np.stack([unit(e.patches).mean(0) for _, e in _embedded(images, np.arange(len(images)), device)]))


def _find(images: ImageStore, device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    order = images.data.shuffled_rows(0)
    embedded = _embedded(images, order, device)
    first = list(islice(embedded, PROBE_IMAGES))
    weights, bias = _fit_probe([embedding for _, embedding in first])
    masks = np.zeros((2, len(images), *images.frame.size), dtype=bool)
    for row, (view, embedding) in zip(order, chain(first, embedded), strict=True):
        for i, mask in enumerate(refine(view, unit(embedding.patches) @ weights + bias)):
            resized = Image.fromarray(mask.astype(np.float32)).resize(
                images.frame.size[::-1], Image.Resampling.BILINEAR
            )
            masks[i, row] = np.asarray(resized) > 0.5
    trim_cache()
    return masks[0], masks[1]


def _embedded(images: ImageStore, order: np.ndarray, device: torch.device) -> Iterator[tuple[np.ndarray, Embedding]]:
    """Cut from the photos themselves, since the model's own input may be too small to show the object."""
    side = side_for(images.data)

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
