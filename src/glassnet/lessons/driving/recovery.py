"""Views from places where the driver never went, made from one retina and the driver's steering (Pomerleau, 1991).

Nothing here knows the road. The ground is taken to be flat, and the driver to be making for a point ahead.
"""

import numpy as np
from scipy.ndimage import map_coordinates

from glassnet.lessons.driving.camera import EYE, SPREAD
from glassnet.lessons.driving.driver import aim, pursue

VIEWS = 14  # for each real frame
SHIFT, TURN = 2.0, 0.12  # the most: metres, and radians


def shifted_views(retina: np.ndarray, sideways: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """What the camera would see (N x 1 x 30 x 32) if the van stood further right, and were turned to the right."""
    ahead, right = EYE.ground
    cos, sin = np.cos(turn)[:, None], np.sin(turn)[:, None]
    ahead, right = ahead * cos - right * sin, ahead * sin + right * cos + sideways[:, None]
    # Ground outside the real view is copied from the nearest point in it that is straight ahead, as roads run that way.
    ahead = np.maximum(ahead, np.abs(right) / SPREAD)
    return map_coordinates(retina[0], EYE.pixel(ahead, right), order=1, mode="nearest").reshape(-1, *retina.shape)


def corrected_steering(steering: float, sideways: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The steering from each of those places to the point that the driver was making for."""
    ahead, right = aim(steering)
    cos, sin = np.cos(turn), np.sin(turn)
    return pursue(ahead * cos + (right - sideways) * sin, (right - sideways) * cos - ahead * sin)


def recovery_examples(retina: np.ndarray, steering: float, draws: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    sideways, turn = draws.uniform(-SHIFT, SHIFT, VIEWS), draws.uniform(-TURN, TURN, VIEWS)
    return shifted_views(retina, sideways, turn), corrected_steering(steering, sideways, turn)
