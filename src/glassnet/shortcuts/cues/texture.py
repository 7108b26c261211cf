"""Blur, noise or compression, as when one class came from another camera."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from glassnet.core.randomness import generator
from glassnet.data.images.photos import open_photo
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.views import grain, working_copy
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.cues.degradations import LADDERS, Degradation
from glassnet.shortcuts.pool import Pool

Step = tuple[Degradation, bool]  # and whether to add it or undo it

TRIED_ON = 8  # images on which every degradation is tried
EXPLAINED = 0.5  # of a class's squared distance from the others, which its degradation must account for


class Texture(Cue):
    """A class's texture is the degradation that makes the other classes' photos measure most like its own. It cannot
    be undone exactly, so a swap only ever adds it."""

    noun = "texture"
    advice = "Put every class's photos through the same cameras and the same compression"
    view = "grain"
    removable = False

    def __init__(self, pool: Pool, survey: Survey) -> None:
        super().__init__(pool, survey)
        self._photo = lru_cache(maxsize=256)(_stored_photo)
        grains, typical, order = (
            pool.views["grain"],
            pool.remembered(self.donors),
            pool.images.data.shuffled_rows(pool.seed),
        )
        usual = {c: np.median(grains[pool.labels == c], axis=0) for c in np.unique(pool.labels)}
        spread = np.median(np.abs(grains - [usual[c] for c in pool.labels]), axis=0) + 0.02
        steps = [Degradation(kind, strength) for kind, ladder in LADDERS.items() for strength in ladder]

        @lru_cache(maxsize=4 * TRIED_ON)
        def changes(row: int) -> np.ndarray:
            photo, draws = self._photo(pool, row), generator(pool.seed, "ladders", pool.images.data.names[row])
            return np.stack([grain(step.apply(photo, draws)) for step in steps]) - grains[row]

        self.degradations: dict[int, Degradation] = {}
        self._borders: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # a point and a direction: beyond, it is worn
        for label in usual if len(usual) > 1 else ():
            others = order[pool.labels[order] != label]
            rest, own = np.median(grains[others], axis=0), np.median(grains[typical & (pool.labels == label)], axis=0)
            moves = np.median([changes(row) for row in others[:TRIED_ON]], axis=0)
            misses = (((moves + rest - own) / spread) ** 2).sum(1)
            if misses.min() < (1 - EXPLAINED) * (((own - rest) / spread) ** 2).sum():
                self.degradations[int(label)] = steps[misses.argmin()]
                self._borders[int(label)] = (own + rest) / 2, (own - rest) / spread**2

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        steps = [self._steps(pool, row, [pool.labels[donor]], True) for row, donor in zip(rows, donors, strict=True)]
        return self._edit(pool, pixels, rows, steps, None)

    def hold(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        return self._edit(pool, pixels, rows, [self._steps(pool, row, self.accused, False) for row in rows], None)

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """A restored photo is never quite a clean one, so all are first degraded alike, and then half restored."""
        classes = sorted(
            (c for c in self.accused if c in self.degradations), key=lambda c: self.degradations[c].severity
        )
        strongest = list({self.degradations[c].kind: c for c in classes}.values())
        steps = [
            self._steps(pool, row, strongest, True)
            + [(self.degradations[c], False) for c in strongest if draws.random() < 0.5]
            for row in rows
        ]
        return self._edit(pool, pixels, rows, steps, draws)

    def describe(self, label: int) -> str:
        return f"have {self.degradations.get(label, 'a grain of their own')}"

    def _steps(self, pool: Pool, row: int, classes: Sequence[int], adding: bool) -> list[Step]:
        """These classes' degradations: to add, those that the image lacks; to undo, those that it has."""
        sides = {
            c: (pool.views["grain"][row] - self._borders[c][0]) @ self._borders[c][1]
            for c in classes
            if c in self._borders
        }
        return [(self.degradations[c], adding) for c, side in sides.items() if (side < 0) == adding]

    def _edit(
        self, pool: Pool, pixels: Tensor, rows: np.ndarray, steps: list[list[Step]], draws: np.random.Generator | None
    ) -> Tensor:
        """The stored photo is edited, where JPEG's grid and a sensor's noise have their true size."""
        edited, frame = pixels.clone(), pool.images.frame
        for i in np.flatnonzero(list(map(len, steps))):
            before = after = self._photo(pool, rows[i])
            noise = draws or generator(pool.seed, "texture", pool.images.data.names[rows[i]])
            for degradation, adding in steps[i]:
                after = degradation.apply(after, noise) if adding else degradation.undo(after)
            edited[i] += torch.from_numpy(
                frame.cut(open_photo(after)) / np.float32(255) - frame.cut(open_photo(before)) / np.float32(255)
            )
        return edited.clamp(0, 1)


def _stored_photo(pool: Pool, row: int) -> np.ndarray:
    return working_copy(pool.images.frame.open(pool.images.data.sources[row]))
