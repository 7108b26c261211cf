"""A tint, an exposure or a white balance."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from numpy.typing import ArrayLike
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
    in_line,
    interior,
    split_tone,
    tone,
)
from glassnet.shortcuts.links import ON_OBJECT, find_links, shift, shown_by
from glassnet.shortcuts.pool import Pool

HUES = ("orange", "yellow", "green", "cyan", "blue", "violet", "magenta", "red")  # round the opponents' circle
ON_SCENE = 0.33  # the share of a class's difference that its backgrounds show, if it is a cast
DARK = 0.12  # backgrounds darker than this would not show one
GAMMAS = np.geomspace(0.4, 2.5, 15, dtype=np.float32)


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
        return [self._by_class[int(self._centres.nearest(tones[row], pool.labels[row]))] for row in rows]


def _oddness(tones: np.ndarray) -> float:
    """How far from neutral and fully exposed: of two classes that differ, this tells which is the tinted one."""
    usual = np.median(tones, axis=0)
    return float(2 * np.linalg.norm(usual[CAST]) + usual[BLACK] + 1 - usual[WHITE])


def _tones(pixels: Tensor) -> np.ndarray:
    return tone(interior(pixels.numpy()))


def _retoned(pixels: Tensor, before: ArrayLike, after: ArrayLike) -> Tensor:
    """From one tone for each image to another: the black and white levels, then the mean by a gamma, then the
    colours. No edge moves.

    A gamma leaves pure black and white alone, so a thin digit is not inked over to match a thick one.
    """
    have, want = (np.asarray(tones, np.float32)[..., None] for tones in (before, after))
    black, white, mean, saturation = (np.s_[:, place, None] for place in (BLACK, WHITE, MEAN, SATURATION))
    grey, colour = split_tone(in_line(pixels.numpy()))
    spans = [np.maximum(t[white] - t[black], 0.05) for t in (have, want)]
    levels = (grey - have[black]) / spans[0]
    within = levels.clip(0, 1)
    sample = in_line(interior(within.reshape(-1, 1, *pixels.shape[2:])))[..., :: 1 + within.shape[2] // 2000]
    rise = (want[mean] - want[black]) / spans[1] - (have[mean] - have[black]) / spans[0]
    misses = (sample ** GAMMAS[:, None] - sample).mean(2, keepdims=True) - rise
    edited = new_grey = want[black] + spans[1] * (levels - within + within ** GAMMAS[np.abs(misses).argmin(1), None])
    if pixels.shape[1] == 3:
        own = colour - have[:, CAST] - have[:, SLOPE] * (grey - have[mean])
        boost = np.minimum((want[saturation] + 1e-3) / (have[saturation] + 1e-3), 2)
        edited = new_grey + OPPONENTS.T @ (want[:, CAST] + want[:, SLOPE] * (new_grey - want[mean]) + boost * own)
    return torch.from_numpy(edited).view(pixels.shape).clamp(0, 1)
