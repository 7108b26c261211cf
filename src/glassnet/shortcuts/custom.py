"""A cue of the user's own: an edit after which the label should be the same."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from glassnet.confounds.baseline import Skills
from glassnet.data.photos import open_photo
from glassnet.errors import InputError, first_line
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.cues import Edit
from glassnet.shortcuts.pool import Pool


class Custom(Cue):
    advice = "Add training images of every class with and without this change"
    removable = False
    borrowed = False

    def __init__(self, name: str, edit: Edit) -> None:
        self.noun, self.edit = name, edit

    @property
    def ties(self) -> Skills:
        return {}

    def donors(self, pool: Pool) -> np.ndarray:
        return self.usable(pool)

    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """Unedited for a donor of the image's own class, which is the control."""
        return self._edited(pool, pixels, rows, pool.labels[rows] != pool.labels[donors])

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """Every image, since the edit can add the cue but not take it away."""
        return self._edited(pool, pixels, rows, np.ones(len(rows), dtype=bool))

    def describe(self, label: int) -> str:
        return f"have the {self.noun}"

    def _edited(self, pool: Pool, pixels: Tensor, rows: np.ndarray, where: np.ndarray) -> Tensor:
        """The edit gets the photo at its stored size, in RGB."""
        edited, data = pixels.clone(), pool.images.data
        for i in np.flatnonzero(where):
            photo = open_photo(data.sources[rows[i]]).convert("RGB")
            try:
                result = self.edit(photo)
            except Exception as error:  # the user's own code
                raise InputError(
                    f"The cue {self.noun!r} failed on '{data.path(rows[i])}' with {type(error).__name__}: "
                    f"{first_line(error)}. It must take a PIL image and return one."
                ) from error
            if not isinstance(result, Image.Image):
                raise InputError(f"The cue {self.noun!r} returned {type(result).__name__}. It must return a PIL image.")
            edited[i] += (
                torch.from_numpy(pool.images.frame.cut(open_photo(result)).copy()) / 255 - pool.pixels(rows[[i]])[0]
            )
        return edited.clamp(0, 1)
