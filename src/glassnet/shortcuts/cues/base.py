"""What every cue can do."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from torch import Tensor

from glassnet.data.dataset import rank_in_class
from glassnet.render.exhibits import Gallery
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.baseline import Skills
from glassnet.shortcuts.confounds.survey import CARRIERS
from glassnet.shortcuts.pool import Pool

TIED = 0.15
NATURAL = 0.6  # `earns`, for a cue of which any class has more than the others in some of its photos
TYPICAL, FEWEST_DONORS = 0.2, 3  # of a class: few enough to be all carriers when only a quarter have the cue


class Cue(ABC):
    """Learned from one pool and a survey of the data; it can then edit the images of any pool.

    The edits take `pixels`, the images of `rows`, which an earlier cue may have edited already.
    """

    noun: str  # what is swapped
    advice: ClassVar[str]  # how to mend the data
    view: ClassVar[str]  # the blind baseline that sees this cue
    tied: ClassVar[float] = TIED  # that baseline's skill from which the data is said to have the cue
    earns: ClassVar[float] = CARRIERS  # of the share's threshold: what the share times the tie must reach
    leaks: ClassVar[bool] = False  # the edit brings as much of the donor's subject along as it cuts off the image's
    removable: ClassVar[bool] = True  # an edit can take it away, and not only add it
    foreign: ClassVar[bool] = False  # it is laid over the picture, so moving it leaves seams
    borrowed: ClassVar[bool] = True  # from a donor; otherwise the edit makes it up
    accused: Sequence[int] = ()  # the classes that a repair is for

    def __init__(self, pool: Pool, survey: Survey) -> None:
        self.survey = survey

    @abstractmethod
    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """Each image with its donor's cue in place of its own."""

    @abstractmethod
    def describe(self, label: int) -> str:
        """A class's cue, to follow "Images of it ..."."""

    @property
    def ties(self) -> Skills:
        """How well the cue alone tells each class. A class that is missing here is unknown."""
        return self.survey.ties(self.view)

    def donors(self, pool: Pool) -> np.ndarray:
        """For each image, whether it is among those of its class that have most of the class's cue."""
        rows = np.argsort(
            -self.survey.baselines[self.view].typicality(pool.views[self.view], pool.labels), kind="stable"
        )
        return leading(rows, pool.labels)

    def usable(self, pool: Pool, rows: np.ndarray) -> np.ndarray:
        """For each of these images, whether it can be edited."""
        return np.ones(len(rows), dtype=bool)

    def editable(self, pool: Pool) -> np.ndarray:
        """`usable`, for all the images."""
        return self.usable(pool, np.arange(len(pool)))

    def draft(self) -> Self | None:
        """An edit that is learned from a few of the images, where all of them would cost much."""
        return None

    def gentler(self) -> Self | None:
        """Another edit, for when this one upsets the model by itself."""
        return None

    def hold(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """Keeps this cue out of another's swap: the images of `rows` are about to give their `donors` something."""
        return self.move(pool, pixels, rows, donors)

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """Training images in which the cue says nothing about the class."""
        return self.move(pool, pixels, rows, self.random_donors(pool, len(rows), draws))

    def random_donors(self, pool: Pool, count: int, draws: np.random.Generator) -> np.ndarray:
        """Half are of the accused classes, however few those are, and half of those are typical of them."""
        accused = np.isin(pool.labels, self.accused)
        odds = pool.remembered(self.editable) * (1 + accused * pool.remembered(self.donors) * (1 / TYPICAL - 2))
        odds = odds / np.bincount(pool.labels, odds)[pool.labels].clip(min=1)
        odds /= np.bincount(accused, odds)[accused.astype(int)].clip(min=1)
        return draws.choice(len(pool), count, p=odds / odds.sum())

    def show(self, pool: Pool) -> list[Gallery]:
        """Pictures of what the edit takes for the cue."""
        return []

    def but(self, **settings: object) -> Self:
        changed = copy.copy(self)
        vars(changed).update(settings)
        return changed


def leading(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each image, whether it is among the first of its class in `rows`."""
    wanted = np.maximum(TYPICAL * np.bincount(labels[rows]), FEWEST_DONORS)[labels[rows]]
    return np.isin(np.arange(len(labels)), rows[rank_in_class(labels[rows]) < wanted])
