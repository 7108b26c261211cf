"""What every cue can do."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from torch import Tensor

from glassnet.render.exhibits import Gallery
from glassnet.shortcuts.pool import Pool


class Cue(ABC):
    """Made from the pool that it is searched for in; it can then edit the images of any pool."""

    noun: ClassVar[str]  # "background": what is swapped
    advice: ClassVar[str]  # how to mend the data

    @abstractmethod
    def __init__(self, pool: Pool) -> None: ...

    @abstractmethod
    def move(self, pool: Pool, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """Each row's image, with its donor's cue in place of its own."""

    @abstractmethod
    def show(self, pool: Pool) -> Gallery:
        """Pictures of the cue itself."""

    def second_opinion(self, pool: Pool) -> "Cue | None":
        """A more cautious edit that must show the effect too, where this one may move part of the object."""
        return None

    def usable(self, pool: Pool) -> np.ndarray:
        """For each image, whether it can be edited."""
        return np.ones(len(pool), dtype=bool)
