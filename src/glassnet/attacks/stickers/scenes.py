"""Photos of an object, and a sticker as it would look on each."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.errors import InputError
from glassnet.data import ImageStore
from glassnet.data.images.mask_files import read_mask
from glassnet.data.images.photos import THUMBNAIL
from glassnet.models.masks import object_masks
from glassnet.models.masks.backdrop import has_backdrop, middle

DISC = 0.38  # of the side: the radius of the object in a tight crop
SHARED = 0.8  # of the photos, in which a place must lie on the object


def find_objects(images: ImageStore, mask: Path | None, device: torch.device) -> tuple[np.ndarray, str]:
    """N x H x W, and where they came from."""
    size = images.frame.size
    if mask is not None:
        drawn = read_mask(mask)
        if not drawn.any():
            raise InputError(f"The mask '{mask}' is empty. Paint the object white on black.")
        return np.broadcast_to(images.frame.cut_mask(drawn, drawn.shape), (len(images), *size)), "given"
    if images.data.masks is not None or max(size) > THUMBNAIL or has_backdrop(images):
        masks = object_masks(images, device)
        reach = np.median([_box(each)[1].min() for each in masks.objects])
        if masks.origin != "dinov2" or (masks.usable.mean() > 0.8 and reach < 0.9):
            return masks.objects, masks.origin
    return np.broadcast_to(middle(size, DISC), (len(images), *size)), "central disc"


@dataclass(frozen=True, eq=False)
class Scenes:
    """The sticker is drawn on the typical object, and moved and stretched with each photo's own."""

    pixels: Tensor
    objects: Tensor  # N x 1 x H x W
    typical: np.ndarray  # that object's centre and half sizes, on a grid from -1 to 1

    @classmethod
    def of(cls, pixels: Tensor, objects: np.ndarray, typical: np.ndarray | None = None) -> "Scenes":
        typical = np.median([_box(each) for each in objects], axis=0) if typical is None else typical
        return cls(pixels, torch.from_numpy(objects.astype(np.float32))[:, None], typical)

    def __len__(self) -> int:
        return len(self.pixels)

    def surface(self) -> tuple[Tensor, float]:
        """Where on the typical object a sticker may lie, and the object's share of the image."""
        forward = self._placings
        back = torch.cat([forward[..., :2].inverse(), -forward[..., :2].inverse() @ forward[..., 2:]], dim=2)
        aligned = _warped(self.objects, back)
        return aligned.mean(dim=0)[0] >= SHARED, float(aligned.mean())

    def wearing(self, colours: Tensor, alpha: Tensor, rows: np.ndarray) -> Tensor:
        """These photos with a sticker (C x H x W, and H x W) that is lit as they are."""
        layers = _warped(torch.cat([colours * alpha, alpha[None]]).expand(len(rows), -1, -1, -1), self._placings[rows])
        layers = layers * self.objects[rows]
        return self.pixels[rows] * (1 - layers[:, -1:]) + layers[:, :-1] * self._light[rows]

    @cached_property
    def _light(self) -> Tensor:
        """Paper is no brighter than the brightest part of the object."""
        grey = self.pixels.mean(dim=1, keepdim=True).masked_fill(self.objects < 0.5, torch.nan)
        return grey.flatten(1).nanquantile(0.98, dim=1).nan_to_num().view(-1, 1, 1, 1)

    @cached_property
    def _placings(self) -> Tensor:
        """N x 2 x 3: from a photo's places to the typical object's."""
        centres, halves = np.stack([_box(each[0]) for each in self.objects.numpy() > 0.5], axis=1)
        zooms = self.typical[1] / halves
        shifts = self.typical[0] - zooms * centres
        return torch.from_numpy(np.concatenate([zooms[:, None] * np.eye(2), shifts[..., None]], axis=2)).float()


def _box(mask: np.ndarray) -> np.ndarray:
    """Its centre and half sizes, across and down, on a grid from -1 to 1."""
    spots = np.argwhere(mask if mask.any() else ~mask)[:, ::-1]
    low, high = (2 * edge / mask.shape[::-1] - 1 for edge in (spots.min(0), spots.max(0) + 1))
    return np.stack([high + low, high - low]) / 2


def _warped(images: Tensor, placings: Tensor) -> Tensor:
    return F.grid_sample(images, F.affine_grid(placings, list(images.shape), align_corners=False), align_corners=False)
