"""A pinhole camera over the cab: where each pixel falls on the ground, and what it sees there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassnet.lessons.driving.road import HALF_WIDTH
from glassnet.lessons.driving.van import Vans
from glassnet.tasks.driving.alvinn import RETINA

HEIGHT = 2.6  # metres above the ground
SPREAD = 0.7  # the tangent of half the field of view, which is 70° across
NOISE = 0.03
LINE = 0.15  # the width of the paint
GRASS, TARMAC, PAINT = np.array([[0.36, 0.52, 0.2], [0.43, 0.44, 0.48], [0.95, 0.95, 0.9]], dtype=np.float32)
SKY, HAZE = np.array([[0.42, 0.62, 0.9], [0.8, 0.86, 0.92]], dtype=np.float32)


@dataclass(frozen=True)
class Camera:
    """Its rows run from `top` to `bottom`, which are tangents of the angle below the horizon."""

    size: tuple[int, int]
    top: float
    bottom: float

    @cached_property
    def ground(self) -> tuple[np.ndarray, np.ndarray]:
        """How far ahead and to the right each pixel's middle falls, row after row."""
        rows, columns = ((np.arange(side, dtype=np.float32) + 0.5) / side for side in self.size)
        ahead = np.repeat(HEIGHT / (self.top + rows * (self.bottom - self.top)), len(columns))
        return ahead, ahead * SPREAD * np.tile(2 * columns - 1, len(rows))

    def pixel(self, ahead: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reverse: the row and column in which a point of the ground appears."""
        down, across = (HEIGHT / ahead - self.top) / (self.bottom - self.top), (right / ahead / SPREAD + 1) / 2
        return down * self.size[0] - 0.5, across * self.size[1] - 0.5

    def sees(self, vans: Vans, bands: slice) -> np.ndarray:
        """N x bands x H x W, of red, green and blue."""
        (ahead, right), roads, origin = self.ground, vans.roads, (vans.x[:, None], vans.y[:, None])
        cos, sin = (f(vans.heading[:, None]).astype(np.float32) for f in (np.cos, np.sin))
        x, y = ahead * cos - right * sin, ahead * sin + right * cos  # N x P, from the van
        middle = roads.middle.seen_from(*origin)
        out = np.abs(y + origin[1].astype(np.float32) - middle(x)) / np.sqrt(1 + middle.slope(x) ** 2)
        blur = ahead * (2 * SPREAD / self.size[1])  # a pixel's width on the ground

        def within(distance: float) -> np.ndarray:
            """The share of each pixel that is no further than this from the centre line."""
            return ((distance - out) / blur + 0.5).clip(0, 1)[:, None]

        grass, tarmac, paint = (colour[bands, None] for colour in (GRASS, TARMAC, PAINT))
        leaves, trees = roads.leaves.seen_from(*origin)(x, y), roads.woods.seen_from(*origin)(x).clip(0, 0.5)
        grass = grass * (1 - 0.2 * leaves[:, None])
        lines = within(HALF_WIDTH - LINE) - within(HALF_WIDTH - 2 * LINE)
        colours = grass + (tarmac - grass) * within(HALF_WIDTH) + (paint - tarmac) * lines
        shade = ((leaves + 1.5 * trees - 1) * 12).clip(0, 1)
        return (colours * (_daylight(vans) * (1 - 0.45 * shade))[:, None]).reshape(len(x), -1, *self.size)


EYE = Camera(RETINA, top=0.04, bottom=0.34)  # from 58 m ahead to 8 m
WINDSCREEN = Camera((130, 400), top=0.0, bottom=0.455)
SKY_ROWS = 70


def retinas(vans: Vans, draws: np.random.Generator) -> np.ndarray:
    """All that the network sees: N x 1 x 30 x 32 in 0..1. It is the blue band, where road and grass differ most."""
    clean = EYE.sees(vans, slice(2, 3))
    return (clean + NOISE * draws.standard_normal(clean.shape, dtype=np.float32)).clip(0, 1)


def photos(vans: Vans) -> np.ndarray:
    """The same view for people, sharp and in colour: N x H x W x 3, uint8."""
    light, (height, width) = _daylight(vans)[..., None, None], WINDSCREEN.size
    ground = WINDSCREEN.sees(vans, slice(3)).transpose(0, 2, 3, 1)
    clear = np.exp(-WINDSCREEN.ground[0] / 250).reshape(height, width, 1)
    sky = np.linspace(SKY, HAZE, SKY_ROWS)[:, None].repeat(width, axis=1) * light
    whole = np.concatenate([sky, ground * clear + HAZE * light * (1 - clear)], axis=1)
    return (whole.clip(0, 1) * 255).astype(np.uint8)


def _daylight(vans: Vans) -> np.ndarray:
    return (0.85 + 0.35 * vans.roads.daylight(vans.x[:, None])).astype(np.float32)
