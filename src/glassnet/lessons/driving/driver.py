"""The driver whom ALVINN watches. It knows the road, and steers by pure pursuit."""

import numpy as np

from glassnet.lessons.driving.van import FULL_LOCK, Vans

LOOKAHEAD = 25.0  # metres


def pursue(ahead: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The steering whose arc passes through a point, as far as the wheel allows."""
    return (2 * right / (ahead**2 + right**2) / FULL_LOCK).clip(-1, 1)


def aim(steering: float) -> tuple[float, float]:
    """The reverse: the point, ahead and to the right, that someone who steers so is making for."""
    right = steering * FULL_LOCK * LOOKAHEAD**2 / 2
    return float(np.sqrt(LOOKAHEAD**2 - right**2)), right


def driver(vans: Vans) -> np.ndarray:
    """Make for the centre line, a little way ahead."""
    cos, sin = np.cos(vans.heading), np.sin(vans.heading)
    x = LOOKAHEAD * cos
    y = vans.roads.centre(vans.x + x)[0] - vans.y
    return pursue(x * cos + y * sin, y * cos - x * sin)
