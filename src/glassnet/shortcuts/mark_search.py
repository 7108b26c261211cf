"""Which classes have a mark: candidates from half of the images, confirmed on the other half."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor

from glassnet.attribution.saliency import saliency
from glassnet.masks.backdrop import middle
from glassnet.progress import track
from glassnet.shortcuts.links import Link, confirm, searchable
from glassnet.shortcuts.mark_fixed import TOUCHING, Shared
from glassnet.shortcuts.mark_moving import SEED_IMAGES, find_moving, stands_alone
from glassnet.shortcuts.mark_template import FixedMark, MovingMark, Template, length, shrunk
from glassnet.shortcuts.pool import Pool

OWN, OTHERS = 60, 60  # images that a fixed mark is looked for in; a quarter of that for a moving one
# The share of its score that a mark must keep on the confirming images; what chance gave the search is lost.
REPEATS = {FixedMark: 0.7, MovingMark: 0.85}
ROAMS = 0.2  # the standard deviation of a place, as a share of the side


@dataclass(frozen=True, eq=False)
class Found:
    label: int
    template: Template
    link: Link
    offsets: np.ndarray  # where its carriers have it

    def placed(self, offset: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """The pixels that it covers in the model's frame."""
        area = ndimage.shift(self.template.area, offset, order=0).astype(np.float32)
        return np.asarray(Image.fromarray(area).resize(size[::-1], Image.Resampling.BILINEAR)) > 0.2


def find_marks(pool: Pool) -> list[Found]:
    images = torch.cat([shrunk(pixels) for _, pixels in pool.images.batches(64, "Looking for marks")])
    order = pool.images.data.shuffled_rows(pool.seed)
    order = order[pool.searching[order]]
    sides = {
        c: (order[pool.labels[order] == c][:OWN], order[pool.labels[order] != c][:OTHERS]) for c in searchable(pool)
    }
    shared = {c: Shared.of(images[own], images[rest]) for c, (own, rest) in sides.items()}
    # Digits and signs recur as exactly as a watermark does. They are told from one by recurring in most classes.
    aligned = pool.masks.origin == "backdrop" or sum(s.centred for s in shared.values()) > max(1, len(shared) / 2)
    found: list[Found] = []
    for label, (own, rest) in track(sides.items(), "Looking for marks"):
        marks = [f for mark in shared[label].marks(aligned=aligned) if (f := _confirmed(pool, images, label, mark))]
        found += marks
        if any(mark.link.strength > 0.7 for mark in marks):
            continue
        moving = find_moving(images[own[: OWN // 4]], images[rest[: OTHERS // 4]], _evidence(pool, own, label))
        roaming = moving and _confirmed(pool, images, label, moving)
        if moving and roaming and not _is_the_object(pool, roaming, moving, aligned):
            found.append(roaming)
    return sorted(found, key=lambda f: -f.link.strength)


def _confirmed(pool: Pool, images: Tensor, label: int, template: Template) -> Found | None:
    scores, offsets = (np.concatenate(part) for part in zip(*map(template.match, images.split(64)), strict=True))
    own = pool.labels == label
    typical = np.quantile(scores[own & pool.searching], 0.7)
    least = float(typical + np.quantile(scores[~own & pool.searching], 0.6)) / 2
    link = confirm(pool, label, scores >= least)
    if link is None:
        return None
    if np.median(scores[link.carriers & own & ~pool.searching]) < REPEATS[type(template)] * typical:
        return None
    if isinstance(template, MovingMark) and not stands_alone(template, images[torch.from_numpy(own & ~pool.searching)]):
        return None
    return Found(label, replace(template, least=least), link, offsets[link.carriers & own])


def _evidence(pool: Pool, rows: np.ndarray, label: int) -> Tensor | None:
    if not pool.clf.has_gradients:
        return None
    pixels = pool.pixels(rows[:SEED_IMAGES])
    return shrunk(saliency(pool.clf, pixels, torch.full((len(pixels),), label)).nan_to_num()[:, None])[:, 0]


def _is_the_object(pool: Pool, found: Found, moving: MovingMark, aligned: bool) -> bool:
    """Whether the patch's edges nearly always lie on the main object, as a digit's loop or a pictogram does."""
    size, weights = np.array(moving.area.shape), length(moving.patch).square().numpy()
    if aligned and pool.masks.origin == "dinov2" and (found.offsets.std(0) / size).max() > ROAMS:
        return False  # found masks take in a bold mark, but the parts of aligned objects stay where they are
    spots = np.argwhere(weights > 0.3 * weights.max()) - len(weights) // 2 + size // 2
    # On a flat backdrop the masks are exact, and a loose one would join the object to a mark that lies near it.
    masks, shares = pool.masks.objects if pool.masks.origin == "backdrop" else pool.masks.loose, []
    for row, offset in zip(
        np.flatnonzero(found.link.carriers & (pool.labels == found.label)), found.offsets, strict=True
    ):
        places = (spots + offset).clip(0, size - 1)
        framed = ((places + 0.5) / size * pool.images.frame.size).astype(int)
        shares.append(_main_object(masks[row])[tuple(framed.T)].mean())
    return bool(np.mean(shares) > 0.8)


def _main_object(mask: np.ndarray) -> np.ndarray:
    parts = ndimage.label(mask, TOUCHING)[0]
    central = parts[middle(mask.shape) & mask]
    return ndimage.maximum_filter(parts == np.bincount(central).argmax(), 3) if len(central) else middle(mask.shape)
