"""Vans at a steady speed, as the kinematic bicycle model. Every array has one entry for each van."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.lessons.driving.road import HALF_WIDTH, Roads

MILE = 1609.344
MPH = 70
FPS = 15
STRIDE = MPH * MILE / 3600 / FPS  # metres a frame
WIDTH = 2.0
FULL_LOCK = 1 / 125  # the sharpest curve, tan(wheel angle) / wheelbase: 0.8 g at this speed, all that tyres hold
WHEEL_RATE = 0.5  # the most that the steering changes in a frame
VERGE = HALF_WIDTH - WIDTH / 2  # further than this from the centre line, a wheel is off the road


@dataclass(frozen=True)
class Vans:
    """One van on each road."""

    roads: Roads
    x: np.ndarray
    y: np.ndarray
    heading: np.ndarray
    steering: np.ndarray  # from -1, full left, to 1

    @classmethod
    def start(cls, count: int, draws: np.random.Generator) -> "Vans":
        """In the middle of new roads."""
        roads, zeros = Roads.draw(count, draws), np.zeros(count)
        return cls(roads, zeros, *roads.centre(zeros), zeros)

    @property
    def offset(self) -> np.ndarray:
        """Metres to the right of the centre line."""
        y, direction = self.roads.centre(self.x)
        return (self.y - y) * np.cos(direction)

    def steered(self, wanted: np.ndarray) -> "Vans":
        """A frame later. The wheel turns toward `wanted` as far as it can, and the van follows an arc."""
        steering = self.steering + (wanted.clip(-1, 1) - self.steering).clip(-WHEEL_RATE, WHEEL_RATE)
        turn = steering * FULL_LOCK * STRIDE
        chord = self.heading + turn / 2
        x, y = self.x + STRIDE * np.cos(chord), self.y + STRIDE * np.sin(chord)
        return Vans(self.roads, x, y, self.heading + turn, steering)

    def pushed(self, sideways: np.ndarray | float, turn: np.ndarray | float) -> "Vans":
        """Moved to the right by `sideways` metres, and turned to the right by `turn` radians."""
        x, y = self.x - sideways * np.sin(self.heading), self.y + sideways * np.cos(self.heading)
        return replace(self, x=x, y=y, heading=self.heading + turn)

    def put_back(self, which: np.ndarray) -> "Vans":
        """With those vans in the middle of their roads again."""
        y, direction = self.roads.centre(self.x)
        return replace(self, y=np.where(which, y, self.y), heading=np.where(which, direction, self.heading))
