"""What every cue can do."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from torch import Tensor

from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.pictures import picture
from glassnet.shortcuts.links import Link
from glassnet.shortcuts.pool import Pool


class Cue(ABC):
    """Made from the pool that it is searched for in; it can then edit the images of any pool.

    The edits take `pixels`, the images of `rows`, which an earlier cue may have edited already.
    """

    noun: ClassVar[str]  # what is swapped
    headline: ClassVar[str]  # the audit's verdict
    sought: ClassVar[str]  # completes "No class has ..."
    advice: ClassVar[str]  # how to mend the data
    threshold: ClassVar[float] = 0.15  # the reliance that is a problem
    searched: ClassVar[bool] = True  # it is tested only for the classes that the data links to it
    removable: ClassVar[bool] = True  # what `remove` leaves is as good as an image that never had it
    foreign: ClassVar[bool] = False  # it is never part of the object, so answers lost without it count too

    links: dict[int, Link]  # by class: the data has this cue, whether or not the model cares

    @abstractmethod
    def __init__(self, pool: Pool) -> None: ...

    @abstractmethod
    def move(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """Each image with its donor's cue in place of its own."""

    @abstractmethod
    def remove(self, pool: Pool, pixels: Tensor, rows: np.ndarray) -> Tensor:
        """Each image without its cue."""

    @abstractmethod
    def describe(self, label: int) -> str:
        """A linked class's cue, as in "its images have ..."."""

    def carriers(self, pool: Pool, label: int) -> np.ndarray:
        """For each image, whether it has a linked class's cue. Unless a cue can tell, its label stands for that."""
        return pool.labels == label

    def typical(self, pool: Pool) -> np.ndarray:
        """The images fit to be donors: those that have their own class's cue, or none if it has none."""
        carrying = {label: self.carriers(pool, label) for label in self.links}
        typical = ~np.any([np.zeros(len(pool), dtype=bool), *carrying.values()], axis=0)
        for label, carriers in carrying.items():
            typical[pool.labels == label] = carriers[pool.labels == label]
        return typical

    def hold(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """As `move`, but changing as little else as it can. It keeps this cue out of the background test."""
        return self.move(pool, pixels, rows, donors)

    def varied(self, pool: Pool, pixels: Tensor, rows: np.ndarray, donors: np.ndarray) -> Tensor:
        """As `move`, for training, where more variety does no harm."""
        return self.move(pool, pixels, rows, donors)

    def scramble(self, pool: Pool, pixels: Tensor, rows: np.ndarray, draws: np.random.Generator) -> Tensor:
        """Training images in which the cue says nothing about the class."""
        labels, usable = pool.labels, np.flatnonzero(self.usable(pool))
        odds = 1 / np.bincount(labels[usable])[labels[usable]]
        if self.searched:  # the cue is there half of the time, however few the classes that have it
            linked = np.isin(labels[usable], list(self.links))
            odds /= np.where(linked, odds[linked].sum(), odds[~linked].sum())
        edited = self.varied(pool, pixels, rows, draws.choice(usable, len(rows), p=odds / odds.sum()))
        if bare := np.flatnonzero(draws.random(len(rows)) < 0.1).tolist():
            edited[bare] = self.remove(pool, pixels[bare], rows[bare])
        return edited

    def usable(self, pool: Pool) -> np.ndarray:
        """For each image, whether it can be edited."""
        return np.ones(len(pool), dtype=bool)

    def second_opinion(self) -> "Cue | None":
        """A more cautious edit that must show the effect too, where this one may move part of the object."""
        return None

    def show(self, pool: Pool) -> Gallery:
        """Pictures of the cue itself."""
        cards = []
        for label, link in list(self.links.items())[:12]:
            name, rows = pool.name(label), np.flatnonzero(link.carriers & (pool.labels == label))[:2]
            without = self.remove(pool, pool.pixels(rows), rows).numpy()
            tiles = []
            for row, bare in zip(rows, without, strict=True):
                tiles += [
                    Tile(self.highlight(pool, row), f"An image of class {name} with {self.describe(label)}.", "with"),
                    Tile(picture(bare), f"The same image with its {self.noun} removed.", "removed"),
                ]
            cards.append(Card(tiles, f"{name}: {self.describe(label)}"))
        return Gallery("The cue", cards, shown=4)

    def highlight(self, pool: Pool, row: int) -> np.ndarray:
        return pool.photo(row)
