"""A mark's look, and how to tell whether and where an image has it. A field is an image's `edges`."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn import functional as F

from glassnet.shortcuts.confounds.views import OPPONENTS

KNEE = 0.1  # the step in brightness at which an edge counts half
ZOOMS = (1, 0.75, 1.33)  # for a mark whose size varies


def patch_side(images: Tensor) -> int:
    return max(7, min(images.shape[2:]) // 7 | 1)


def rim(size: tuple[int, ...]) -> Tensor:
    """The outer tenth of each side, which a subject seldom reaches."""
    outer = torch.ones(size, dtype=torch.bool)
    outer[tuple(slice(round(length / 10), length - round(length / 10)) for length in size)] = False
    return outer


def edges(images: Tensor) -> Tensor:
    """Each pixel's steps down and across, in grey and in colour, squashed to a length below 1."""
    if images.shape[1] == 3:
        images = torch.einsum("oc,nchw->nohw", images.new_tensor(OPPONENTS), images)
    steps = torch.cat([F.pad(images.diff(dim=2), (0, 0, 0, 1)), F.pad(images.diff(dim=3), (0, 1))], dim=1)
    return steps / (length(steps)[:, None] + KNEE)


def length(field: Tensor) -> Tensor:
    return field.square().sum(-3).sqrt()


def around(maps: Tensor, centres: Tensor, size: int | tuple[int, ...]) -> Tensor:
    """A window of each map round its centre, with zeros beyond the map."""
    height, width = (size, size) if isinstance(size, int) else size
    ys, xs = (centres[:, [axis]] + torch.arange(side) - side // 2 for axis, side in enumerate((height, width)))
    down, across = ys.clamp(0, maps.shape[2] - 1), xs.clamp(0, maps.shape[3] - 1)
    windows = maps[torch.arange(len(maps))[:, None, None], :, down[:, :, None], across[:, None]].movedim(3, 1)
    return windows * ((ys == down)[:, None, :, None] & (xs == across)[:, None, None])


def peaks(heat: Tensor, side: int, count: int) -> Tensor:
    """N x count x 2: the centres of each map's hottest windows that do not overlap much."""
    heat, found = _box_sums(_box_sums(heat, side), 3), []
    down, across = (torch.arange(length) for length in heat.shape[1:])
    for _ in range(count):
        found.append(place := _places(heat.flatten(1).argmax(1), heat.shape[2]))
        near = torch.maximum((down - place[:, :1]).abs()[:, :, None], (across - place[:, 1:]).abs()[:, None])
        heat = heat.masked_fill(near < side - 1, -1)
    return torch.stack(found, dim=1)


@dataclass(frozen=True, eq=False)
class Templates:
    patches: Tensor  # P x C x side x side: the edges of a part of each mark
    places: Tensor | None  # P x 2: where they lie. None if they roam.

    def __getitem__(self, rows: Tensor | slice) -> "Templates":
        return Templates(self.patches[rows], None if self.places is None else self.places[rows])

    def match(self, fields: Tensor, zooms: tuple[float, ...] = ZOOMS) -> tuple[Tensor, Tensor]:
        """For N fields, each patch's cosine (N x P) and its place (N x P x 2): its own, or the best."""
        side = self.patches.shape[-1]
        if self.places is not None:
            padded, units = F.pad(fields, (side // 2,) * 4), F.normalize(self.patches.flatten(1))
            windows = (padded[..., y : y + side, x : x + side].flatten(1) for y, x in self.places.tolist())
            cosines = [w @ unit / (w.square().sum(1) + 1).sqrt() for w, unit in zip(windows, units, strict=True)]
            return torch.stack(cosines, dim=1), self.places.expand(len(fields), -1, -1)
        sides = [round(side * zoom) | 1 for zoom in zooms]
        sized = (F.interpolate(self.patches, each, mode="bilinear") for each in sides)
        kernels = torch.cat([F.pad(patches, ((max(sides) - patches.shape[-1]) // 2,) * 4) for patches in sized])
        kernels = F.normalize(kernels.flatten(1)).view(kernels.shape)
        found, correlated = [], _correlation(kernels, fields.shape[2:])
        for part in fields.split(8):
            norms = torch.stack([_box_sums(part.square().sum(1), each) + 1 for each in sides], dim=1).sqrt()
            cosines = correlated(part).unflatten(1, (len(sides), -1)) / norms[:, :, None]
            found.append((cosines.amax(1) if sides[1:] else cosines[:, 0]).flatten(2).max(2))
        best, place = (torch.cat(parts) for parts in zip(*found, strict=True))
        return best, _places(place, fields.shape[3])


def _correlation(kernels: Tensor, size: tuple[int, ...]) -> Callable[[Tensor], Tensor]:
    """`conv2d` with zero padding, for fields of this size. For kernels this wide the FFT takes a quarter as long."""
    reach = kernels.shape[-1] // 2
    shape = [next_fast_len(max(side, reach + 1) + reach, real=True) for side in size]
    centred = F.pad(kernels, (0, shape[1] - 2 * reach - 1, 0, shape[0] - 2 * reach - 1)).roll((-reach, -reach), (2, 3))
    weights = torch.fft.rfft2(centred).conj().flatten(2).permute(2, 1, 0).contiguous()  # waves x C x P

    def correlated(fields: Tensor) -> Tensor:
        waves = torch.fft.rfft2(fields, shape).flatten(2).permute(2, 0, 1).contiguous() @ weights
        return torch.fft.irfft2(waves.permute(1, 2, 0).unflatten(2, (shape[0], -1)), shape)[..., : size[0], : size[1]]

    return correlated


def _box_sums(maps: Tensor, side: int) -> Tensor:
    """N x H x W: the sum over the square round each pixel."""
    down, across = (((torch.arange(n)[:, None] - torch.arange(n)).abs() <= side // 2).float() for n in maps.shape[1:])
    return down @ maps @ across


def _places(flat: Tensor, width: int) -> Tensor:
    return torch.stack([flat // width, flat % width], dim=-1)
