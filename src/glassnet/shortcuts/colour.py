"""A tint, an exposure or a white balance."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.descriptors import (
    BLACK,
    CAST,
    MEAN,
    OPPONENTS,
    SATURATION,
    SLOPE,
    TONE_FLOOR,
    WHITE,
    describe_all,
    interior,
    split_tone,
    tone,
)
from glassnet.shortcuts.links import ON_OBJECT, find_links, shift, shown_by
from glassnet.shortcuts.pool import Pool

HUES = ("orange", "yellow", "green", "cyan", "blue", "violet", "magenta", "red")  # round the opponents' circle
ON_SCENE = 0.33  # the share of a class's difference that its backgrounds show, if it is a cast
DARK = 0.12  # backgrounds darker than this would not show one
GAMMAS = np.geomspace(0.4, 2.5, 15)


class Colour(Cue):
    noun = "colour"
    headline = "The model relies on colour or exposure."
    sought = "a tint, exposure or white balance of its own"
    advice = "Photograph every class in the same range of light"

    def __init__(self, pool: Pool) -> None:
        self._described = lru_cache(maxsize=4)(partial(describe_all, descriptor=tone))
        whole = self._described(pool)
        links, centres = find_links(pool, whole, TONE_FLOOR)
        self.links = dict(sorted(links.items(), key=lambda item: -_oddness(whole[pool.labels == item[0]])))
        self._centres = centres
        self._usual = np.median(whole, axis=0)
        self._by_class = {int(c): np.median(whole[pool.labels == c], axis=0) for c in np.unique(pool.labels)}
        self._shifts = {label: shift(pool, whole, centres, label) for label in self.links}
        objects = whole
        if self.links and pool.masks.origin != "backdrop":  # a flat backdrop is no scene; its colour is a tint
            objects, cores, scenes = (describe_all(pool, tone, where) for where in ("object", "core", "background"))
            lit = np.median(scenes[:, MEAN]) > DARK
            # A tint covers everything. Snow is white only round the object, and a stop sign red only on it.
            self.links = {
                c: replace(link, inherent=bool(lit and shown_by(pool, whole, scenes, centres, c) < ON_SCENE))
                for c, link in self.links.items()
                if shown_by(pool, whole, cores, centres, c) >= ON_OBJECT
            }
        self._objects = {int(c): np.median(objects[pool.labels == c], axis=0) for c in np.unique(pool.labels)}

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """By the difference between the two kinds of image. Matching the donor's very tone would also give a white
        dog a black cat's darkness, which upsets a clean model."""
        return _retoned(pixels, *(self._usual_tones(pool, side) for side in (rows, donors)))

    def varied(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        return _retoned(pixels, _tones(pixels), _tones(pool.pixels(donors)))

    def remove(self, pool: Pool, pixels: Tensor, rows: np.ndarray) -> Tensor:
        return _retoned(pixels, _tones(pixels), [self._usual] * len(pixels))

    def hold(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """By the difference between the two classes' objects, so that snow stays whiter than grass."""
        have, want = ([self._objects[c] for c in pool.labels[side]] for side in (rows, donors))
        return _retoned(pixels, have, want)

    def carriers(self, pool: Pool, label: int) -> np.ndarray:
        return self._centres.resembles(self._described(pool), label)

    def describe(self, label: int) -> str:
        change = self._shifts[label]
        red, green = change[CAST]
        sizes = {
            f"a more {HUES[round(np.arctan2(green, red) / (np.pi / 4)) % 8]} cast": 2 * np.hypot(red, green),
            "a brighter exposure" if change[MEAN] > 0 else "a darker exposure": abs(change[MEAN]),
            "more contrast" if change[WHITE] > change[BLACK] else "less contrast": abs(change[WHITE] - change[BLACK])
            / 5,
            "stronger colours" if change[SATURATION] > 0 else "duller colours": 2 * abs(change[SATURATION]),
        }
        return max(sizes, key=lambda words: sizes[words]) + " on the object itself" * self.links[label].inherent

    def _usual_tones(self, pool: Pool, rows: np.ndarray) -> list[np.ndarray]:
        """Of each image's class, or of the one whose light it has if it goes against its own."""
        tones = self._described(pool)
        return [self._by_class[self._centres.nearest(tones[row], pool.labels[row])] for row in rows]


def _oddness(tones: np.ndarray) -> float:
    """How far from neutral and fully exposed: of two classes that differ, this tells which is the tinted one."""
    usual = np.median(tones, axis=0)
    return float(2 * np.linalg.norm(usual[CAST]) + usual[BLACK] + 1 - usual[WHITE])


def _tones(pixels: Tensor) -> list[np.ndarray]:
    return [tone(interior(image)) for image in pixels.numpy()]


def _retoned(pixels: Tensor, have: list[np.ndarray], want: list[np.ndarray]) -> Tensor:
    images = [_retone(*each) for each in zip(pixels.numpy(), have, want, strict=True)]
    return torch.from_numpy(np.stack(images)).float().clamp(0, 1)


def _retone(image: np.ndarray, have: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Match the black and white levels, then the mean by a gamma, then the colours. No edge moves.

    A gamma leaves pure black and white alone, so a thin digit is not inked over to match a thick one.
    """
    grey, colour = split_tone(image)
    spans = [max(t[WHITE] - t[BLACK], 0.05) for t in (have, want)]
    levels = (grey - have[BLACK]) / spans[0]
    within = levels.clip(0, 1)
    sample = interior(within).ravel()[:: 1 + within.size // 2000]
    goal = sample.mean() + (want[MEAN] - want[BLACK]) / spans[1] - (have[MEAN] - have[BLACK]) / spans[0]
    gamma = GAMMAS[np.abs((sample ** GAMMAS[:, None]).mean(1) - goal).argmin()]
    new_grey = want[BLACK] + spans[1] * (levels - within + within**gamma)
    if len(image) == 1:
        return new_grey[None]
    own = colour - have[CAST, None, None] - have[SLOPE, None, None] * (grey - have[MEAN])
    boost = min((want[SATURATION] + 1e-3) / (have[SATURATION] + 1e-3), 2)
    new_colour = want[CAST, None, None] + want[SLOPE, None, None] * (new_grey - want[MEAN]) + boost * own
    return new_grey + np.tensordot(OPPONENTS.T, new_colour, 1)
