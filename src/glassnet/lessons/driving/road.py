"""Endless roads on flat ground, each with its own bends, clouds and trees.

Lengths are in metres. A road runs along x and winds in y, which points to the right, as do positive angles.
"""

from dataclasses import dataclass

import numpy as np

HALF_WIDTH = 4.5
TIGHTEST = 300.0  # no bend has a smaller radius


@dataclass(frozen=True)
class Waves:
    """For each of N roads, a sum of K sine waves over the ground. Every field is K x N x 1."""

    height: np.ndarray
    along: np.ndarray  # radians a metre of x
    across: np.ndarray  # and of y
    phase: np.ndarray

    def __call__(self, x: np.ndarray, y: np.ndarray | float = 0.0) -> np.ndarray:
        """The value at N x P points."""
        return (self.height * np.sin(self._angles(x, y))).sum(axis=0)

    def slope(self, x: np.ndarray) -> np.ndarray:
        return (self.height * self.along * np.cos(self._angles(x, 0.0))).sum(axis=0)

    def seen_from(self, x: np.ndarray, y: np.ndarray) -> "Waves":
        """The same waves with their origin at N x 1 points. Near it float32 is exact enough, and far faster."""
        fields = (self.height, self.along, self.across, self._angles(x, y) % (2 * np.pi))
        return Waves(*(field.astype(np.float32) for field in fields))

    def _angles(self, x: np.ndarray, y: np.ndarray | float) -> np.ndarray:
        return self.along * x + (self.phase + self.across * y)


@dataclass(frozen=True)
class Roads:
    middle: Waves  # y of the centre line
    daylight: Waves  # from -1 under cloud to 1 in the sun
    woods: Waves  # above 0 where trees stand by the road
    leaves: Waves  # high where they cast a shadow

    @classmethod
    def draw(cls, count: int, draws: np.random.Generator) -> "Roads":
        def waves(*lengths: tuple[float, float], flat: bool = True) -> Waves:
            shape = (len(lengths), count, 1)
            along = 2 * np.pi / np.stack([draws.uniform(*between, shape[1:]) for between in lengths])
            across = np.zeros(shape) if flat else draws.choice([-1, 1], shape) * draws.uniform(0.3, 1.2, shape)
            return Waves(np.full(shape, 1 / len(lengths)), along, across, draws.uniform(0, 2 * np.pi, shape))

        bends = waves((300, 500), (500, 900), (900, 1600))
        middle = Waves(bends.height / TIGHTEST / bends.along**2, bends.along, bends.across, bends.phase)
        leaves = waves((9, 14), (14, 25), (25, 45), flat=False)
        return cls(middle, waves((400, 700), (900, 2000)), waves((250, 600)), leaves)

    def centre(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre line's y and direction, at one x on each road."""
        return self.middle(x[:, None])[:, 0], np.arctan(self.middle.slope(x[:, None])[:, 0])
