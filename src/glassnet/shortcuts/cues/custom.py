"""A cue of the user's own: an edit after which the label should be the same."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from glassnet.core.errors import InputError, first_line
from glassnet.data.images.photos import open_photo
from glassnet.data.images.store import chunks
from glassnet.shortcuts.confounds.baseline import Skills
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.cues.registry import Edit
from glassnet.shortcuts.pool import Pool


class Custom(Cue):
    advice = "Add training images of every class with and without this change"
    removable = False
    borrowed = False

    def __init__(self, name: str, edit: Edit, pool: Pool) -> None:
        self.noun, self.edit = name, edit
        parts = chunks(np.arange(len(pool)), 16)
        edited = ((self._edited(pool, pool.pixels(rows), rows, rows >= 0), pool.pixels(rows)) for rows in parts)
        if all(torch.allclose(*pair) for pair in edited):  # the test could not fail
            raise InputError(
                f"The cue {name!r} changes no pixel that the model sees. Check that it edits inside the model's crop."
            )

    @property
    def ties(self) -> Skills:
        return {}

    def donors(self, pool: Pool) -> np.ndarray:
        return self.editable(pool)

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
            photo = pool.images.frame.open(data.sources[rows[i]]).convert("RGB")
            try:
                result = self.edit(photo)
            except Exception as error:  # the user's own code
                raise InputError(
                    f"The cue {self.noun!r} failed on '{data.path(rows[i])}' with {type(error).__name__}: "
                    f"{first_line(error)}. It must take a PIL image and return one."
                ) from error
            if not isinstance(result, Image.Image) or 0 in result.size:
                what = "an empty image" if isinstance(result, Image.Image) else type(result).__name__
                raise InputError(f"The cue {self.noun!r} returned {what}. It must return a PIL image.")
            edited[i] += (
                torch.from_numpy(pool.images.frame.cut(open_photo(result)).copy()) / 255 - pool.pixels(rows[[i]])[0]
            )
        return edited.clamp(0, 1)
