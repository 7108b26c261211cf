"""A tint, an exposure or a white balance."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from glassnet.core.lazy import once_a_row
from glassnet.core.progress import track
from glassnet.data.dataset import rank_in_class
from glassnet.data.images.store import chunks
from glassnet.models.masks.backdrop import middle
from glassnet.models.masks.objects import PROBE_FEWEST
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.colours import colour_words
from glassnet.shortcuts.cues.base import NATURAL, Cue
from glassnet.shortcuts.pool import Pool

QUANTILES = (0.05, 0.5, 0.95)
FEW = 8  # images of a class, and as many of its donors, for a draft
FAINT = 0.01  # a change of level that means nothing


class Levels(NamedTuple):
    """For each class, the median `_tone`: of its images, of its donors, and of the other classes' images."""

    usual: np.ndarray
    typical: np.ndarray
    rest: np.ndarray


class Colour(Cue):
    """A cast covers everything. So an image is changed as its class's levels differ from the donor's class's, but
    only as far as both the objects and their surroundings show that change: snow is white only round the wolf, and
    a stop sign red only on itself."""

    noun = "colour"
    advice = "Photograph every class in the same range of light"
    view = "histogram"
    earns = NATURAL

    def __init__(self, pool: Pool, survey: Survey, rows: np.ndarray | None = None) -> None:
        super().__init__(pool, survey)
        self._pool, self._rows = pool, np.arange(len(pool)) if rows is None else rows

    def draft(self) -> Self | None:
        pool, labels = self._pool, self._pool.labels[self._pool.order]
        if pool.masks.origin != "dinov2":
            return None
        donors = pool.order[pool.remembered(self.donors)[pool.order]]
        usual = pool.order[rank_in_class(labels) < max(PROBE_FEWEST // len(np.unique(labels)), FEW)]
        return type(self)(pool, self.survey, np.union1d(usual, donors[rank_in_class(pool.labels[donors]) < FEW]))

    @cached_property
    def _levels(self) -> Levels:
        pool, labels = self._pool, self._pool.labels[self._rows]
        tones, typical = pool.remembered(_tones)(self._rows), pool.remembered(self.donors)[self._rows]
        found = Levels(*(np.tile(tones.mean(0), (len(pool.clf.classes), 1, 1, 1)) for _ in Levels._fields))
        for label in np.unique(labels):
            own = labels == label
            for levels, among in zip(found, (own, own & typical, ~own | own.all()), strict=True):
                levels[label] = np.median(tones[among], 0)
        return found

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        have, own = self._levels.usual[pool.labels[rows]], pool.labels[rows] == pool.labels[donors]
        return _retoned(
            pixels,
            have,
            np.where(own[:, None, None, None], have, self._levels.typical[pool.labels[donors]]),
            shared=True,
        )

    def hold(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """From each image's own levels, as only some of a class may have the cast."""
        return _retoned(pixels, pool.remembered(_tones)(rows), self._levels.usual[pool.labels[donors]], shared=True)

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """From each image's own levels to its donor's, which vary more than a class's."""
        tones = pool.remembered(_tones)
        return _retoned(pixels, tones(rows), tones(self.random_donors(pool, len(rows), draws)), shared=False)

    def describe(self, label: int) -> str:
        change = (self._levels.typical[label] - self._levels.rest[label])[..., :-1].mean((0, 2))
        return f"are {colour_words(change)} all over, as with a cast or another exposure"


def _tones(pool: Pool) -> Callable[[np.ndarray], np.ndarray]:
    def measured(rows: np.ndarray) -> Iterator[np.ndarray]:
        for part in track(chunks(rows, 32), "Measuring the colours"):
            masks = pool.masks[part]
            yield from map(_tone, pool.pixels(part).numpy(), masks.objects, masks.loose)

    return once_a_row(measured)


def _tone(image: np.ndarray, objects: np.ndarray, loose: np.ndarray) -> np.ndarray:
    """2 x C x 4. For the object and its surroundings: three levels of each channel, and the colourfulness. The
    object's rim is left out, as it is mixed with what lies behind."""
    stride, centre, tones = 1 + min(objects.shape) // 64, middle(objects.shape), []
    for choices in ((ndimage.binary_erosion(objects), objects, centre), (~loose, ~centre)):
        regions = (each[::stride, ::stride] for each in (*choices, centre | True))
        values = image[:, ::stride, ::stride][:, next(each for each in regions if each.any())]
        spread = np.full(len(values), (values - values.mean(0)).std(1).mean() / (values.mean(0).std() + FAINT))
        tones.append(np.column_stack([np.quantile(values, QUANTILES, axis=1).T, spread]))
    return np.array(tones, dtype=np.float32)


def _retoned(pixels: Tensor, have: np.ndarray, want: np.ndarray, *, shared: bool) -> Tensor:
    """No edge moves. Colourfulness is only ever taken away, as for a class in black and white."""
    fades = ((want[:, :, 0, -1] + FAINT) / (have[:, :, 0, -1] + FAINT)).max(1).clip(max=1) - 1
    parts = *_cast(have[..., :-1], want[..., :-1] - have[..., :-1], shared), fades
    gain, offset, fading = (torch.from_numpy(x.astype(np.float32)).view(len(pixels), -1, 1, 1) for x in parts)
    colours = pixels - pixels.mean(1, keepdim=True)
    return ((pixels + fading * (colours - colours.mean((2, 3), keepdim=True))) * (1 + gain) + offset).clamp(0, 1)


def _cast(levels: np.ndarray, change: np.ndarray, shared: bool) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset of each channel that best explain a change of levels (N x 2 x C x 3). A white balance
    has a gain for each channel and one offset; a tint has one gain and an offset for each."""
    count, _, channels, _ = levels.shape
    own = np.broadcast_to(np.eye(channels)[:, None], (*levels.shape, channels))
    terms = np.concatenate([own * levels[..., None], own], axis=-1).reshape(count, -1, 2 * channels)
    each, one, goal = np.eye(channels), np.ones((channels, 1)), change.reshape(count, -1, 1)
    fits = []
    for gains, offsets in ((each, one), (one, each)):
        free = np.block([[gains, 0 * offsets], [0 * gains, offsets]])
        inputs = terms @ free
        fits.append(free @ np.linalg.solve(inputs.mT @ inputs + FAINT * np.eye(channels + 1), inputs.mT @ goal))
    fit = np.stack(fits)[((terms @ np.stack(fits) - goal) ** 2).sum((2, 3)).argmin(0), np.arange(count)]
    gain, offset = fit[:, :channels, 0], fit[:, channels:, 0]
    if not shared:
        return gain, offset
    # A white dog may hide that its photo is darker, and still show that it is redder: each is kept as far as it shows.
    expected = levels * gain[:, None, :, None] + offset[:, None, :, None]
    light, hue = (_shown(*pair) for pair in zip(_apart(change, 2), _apart(expected, 2), strict=True))
    gain, offset = (light * grey + hue * rest for grey, rest in (_apart(gain, 1), _apart(offset, 1)))
    return gain, offset


def _apart(values: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """What all the channels share, and the rest."""
    grey = values.mean(channels, keepdims=True)
    return grey, values - grey


def _shown(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """N x 1: the share of an expected change that both regions show. Dark surroundings need show no gain, but a
    change that leaves the objects as they are is one of the background."""
    energy, agreeing = (expected**2).mean((2, 3)), (seen * expected).mean((2, 3))
    slack = FAINT**2 + 0.05 * energy.mean(1)
    objects = agreeing[:, 0] / (np.maximum(energy[:, 0], energy[:, 1] / 4) + 1e-9)
    return np.minimum(objects, (agreeing[:, 1] + slack) / (energy[:, 1] + slack)).clip(0, 1)[:, None]
