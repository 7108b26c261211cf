"""Tests in closed loop, with many vans at once."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np

from glassnet.core.progress import track
from glassnet.lessons.driving.van import FPS, MILE, STRIDE, VERGE, Vans

Pilot = Callable[[Vans], np.ndarray]  # the steering that it wants for each van

ROAD_MILES = 5  # a long test is shared among roads of at most this length
SIDEWAYS, TURN = (0.5, 1.0), (0.10, 0.15)  # the standard pushes: metres, and radians
RUN_UP, GRACE, HOLD = 1 * FPS, 4 * FPS, 1 * FPS  # frames before a push, to come back, and to stay there
CENTRE = 0.5  # metres from the centre line that count as being back
FLEET = 25  # vans at once; the pixels of more would not fit in a processor's cache


@dataclass(frozen=True)
class Journey:
    departures: int
    mean_offset: float  # metres from the centre line
    worst_offset: float


def journey(pilot: Pilot, miles: float, draws: np.random.Generator) -> Journey:
    """Drive on new roads. A van that puts a wheel off the road is counted and put back in the middle."""
    count = min(ceil(miles / ROAD_MILES), FLEET)
    vans, offsets = Vans.start(count, draws), []
    for _ in track(range(ceil(miles * MILE / STRIDE / count)), "Driving"):
        vans = vans.steered(pilot(vans))
        offsets.append(np.abs(vans.offset))
        vans = vans.put_back(offsets[-1] > VERGE)
    return Journey(int((np.array(offsets) > VERGE).sum()), float(np.mean(offsets)), float(np.max(offsets)))


def recoveries(pilot: Pilot, sideways: np.ndarray, turn: np.ndarray, draws: np.random.Generator) -> np.ndarray:
    """For each push, on a road of its own: did the van stay on the road, and return to the centre?

    Pushes go right and left by turns, and point the van outward.
    """
    sides, back = np.resize([1, -1], len(sideways)), []
    for rows in track(np.array_split(np.arange(len(sides)), ceil(len(sides) / FLEET)), "Pushing the van"):
        vans, offsets = Vans.start(len(rows), draws), []
        for frame in range(RUN_UP + GRACE + HOLD):
            if frame == RUN_UP:
                vans = vans.pushed((sides * sideways)[rows], (sides * turn)[rows])
            vans = vans.steered(pilot(vans))
            offsets.append(np.abs(vans.offset))
        back.append((np.max(offsets, axis=0) <= VERGE) & (np.max(offsets[-HOLD:], axis=0) <= CENTRE))
    return np.concatenate(back)


def standard_recoveries(pilot: Pilot, pushes: int, draws: np.random.Generator) -> np.ndarray:
    return recoveries(pilot, draws.uniform(*SIDEWAYS, pushes), draws.uniform(*TURN, pushes), draws)
