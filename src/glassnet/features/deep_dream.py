"""A photo as a network dreamed it."""

from dataclasses import dataclass, field
from itertools import product
from math import isfinite, log
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.errors import InputError, Unsupported
from glassnet.core.files import PathLike, check_output, replacing
from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.data.images.inputs import Images, input_names
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.stages import stages
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier
from glassnet.render.pictures import png_bytes

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


@dataclass(frozen=True, eq=False)
class Dream:
    image: np.ndarray = field(repr=False)  # H x W x 3 uint8, at the photo's own size
    layer: str
    octaves: int
    input: str

    def to_dict(self) -> dict[str, Any]:
        return {"input": self.input, "layer": self.layer, "octaves": self.octaves, "size": list(self.image.shape[:2])}

    def save(self, path: PathLike) -> Path:
        path = check_output(path, suffixes=SUFFIXES, inputs=[self.input])
        with replacing(path) as temporary:
            Image.fromarray(self.image).save(temporary, quality=92)
        return path

    def _repr_png_(self) -> bytes:
        return png_bytes(self.image)


OCTAVE = 1.5  # each is this much larger than the last
STEP = 0.015  # the mean change of a pixel in one step
MOST_PIXELS = 60_000_000
FINEST = 2_500_000  # pixels: a screen's worth. Finer octaves take most of the time, for patterns too small to see.


def dream(
    clf: Classifier | Stack,
    image: Images,
    *,
    layer: str | None = None,
    octaves: int | None = None,
    steps: int = 10,
    strength: float = 1.0,
    seed: int = 0,
) -> Dream:
    """The photo, changed so that whatever the layer sees in it grows stronger, from coarse to fine.

    By default there are as many octaves as it takes to shrink the photo to half of the model's input size, and those
    of over 2.5 megapixels only enlarge what has been dreamed.

    It returns `.image` (H x W x 3, uint8).

    Examples:
        >>> gn.dream(clf, images[0], steps=2).image.dtype.name
        'uint8'
    """
    clf = as_classifier(clf)
    for name, value, most in (("octaves", 1 if octaves is None else octaves, 20), ("steps", steps, 1000)):
        if not (isinstance(value, Integral) and 1 <= value <= most):
            raise InputError(f"{name} is {value!r}. Give a whole number from 1 to {most:,}.")
    if not (isfinite(strength) and 0 <= strength <= 100):
        raise InputError(f"strength is {strength}. Give a number from 0 to 100; 1 is usual.")
    sources = clf.list_images(image)
    if len(sources) != 1:
        raise InputError(f"{len(sources)} images came, and a dream is of one. Pass them one at a time.")
    photo = clf.frame.open(sources[0]).convert("RGB")
    if photo.width * photo.height > MOST_PIXELS:
        raise InputError(f"The photo is {photo.width}×{photo.height}. Shrink it to {MOST_PIXELS // 10**6} megapixels.")
    clf.require_gradients()
    layer = clf.layer(layer or _middle(clf)).name
    size, draws = np.array([photo.height, photo.width]), generator(seed, "dream")
    finest = MOST_PIXELS if octaves else FINEST
    octaves = octaves or 1 + max(int(log(2 * min(size / clf.frame.size), OCTAVE)), 0)
    with clf.differentiating():
        original = torch.from_numpy(np.array(photo)).permute(2, 0, 1)[None] / 255
        detail = torch.zeros(
            1, 3, 1, 1
        )  # what has been dreamed so far; the photo's own detail returns with each octave
        for octave in reversed(range(octaves)):
            shape = np.rint(size / OCTAVE**octave).clip(min=1).astype(int).tolist()
            base = F.interpolate(original, shape, mode="bilinear", antialias=True) if octave else original
            pixels = F.interpolate(detail, shape, mode="bicubic").add_(base).clamp_(0, 1)
            dreaming = shape[0] * shape[1] <= finest or octave == octaves - 1
            for _ in track(range(steps if dreaming else 0), f"Dreaming at {shape[1]}×{shape[0]}"):
                slope = _slope(clf, pixels[0], layer, draws)
                pixels.add_(slope, alpha=STEP * strength / max(float(slope.norm(1)) / slope.numel(), 1e-30)).clamp_(
                    0, 1
                )
            detail = pixels - base
        dreamed = pixels[0].mul_(255).round_().byte().permute(1, 2, 0).contiguous().numpy()
    return Dream(dreamed, layer, octaves, input_names(sources)[0])


def _middle(clf: Classifier) -> str:
    """Late enough for parts of things, early enough to know where they are."""
    found = stages(clf.layers)
    if not found:
        raise Unsupported("This model shows no hidden layer to dream with. Pass the nn.Module of a deeper one.")
    return found[round(0.7 * (len(found) - 1))].name


def _slope(clf: Classifier, pixels: Tensor, layer: str, draws: np.random.Generator) -> Tensor:
    """The gradient of the layer's energy, in tiles of the model's own size. They lie anew each time, so no seam
    forms, and memory is that of the photo and one batch."""
    seen = pixels if clf.frame.channels == 3 else pixels.mean(dim=0, keepdim=True)
    slope = torch.zeros_like(seen)
    tiles = list(product(*(_spans(*sides, draws) for sides in zip(seen.shape[1:], clf.frame.size, strict=True))))
    for start in range(0, len(tiles), clf.batch_size):
        part = tiles[start : start + clf.batch_size]
        batch = torch.stack([seen[:, rows[:, None], columns] for rows, columns in part]).to(clf.device).requires_grad_()
        energy = clf.forward_to(batch, [layer], rough=True)[layer].square().sum()
        gradients = torch.autograd.grad(energy, batch)[0].nan_to_num(0, 0, 0).cpu()
        for (rows, columns), gradient in zip(part, _smoothed(gradients), strict=True):
            places = (rows[:, None] * seen.shape[2] + columns).flatten()
            slope.view(len(seen), -1).index_add_(1, places, gradient.flatten(1))
    return slope


def _spans(length: int, tile: int, draws: np.random.Generator) -> list[Tensor]:
    """The pixels of each tile along one axis. The photo wraps round, from a random start."""
    return list(((torch.arange(-(-length // tile) * tile) + int(draws.integers(length))) % length).split(tile))


def _smoothed(gradients: Tensor) -> Tensor:
    """Strided convolutions leave a checkerboard in the gradient, and a few pixels of it are huge."""
    for _ in range(2):
        gradients = F.avg_pool2d(gradients, 3, stride=1, padding=1, count_include_pad=False)
    typical = gradients.abs().mean(dim=(1, 2, 3), keepdim=True)
    return (gradients / (3 * typical).clamp_min(1e-30)).tanh() * typical.sqrt()
