"""The two rides that are filmed: beside the driver, and then at the wheel."""

from typing import Any

import numpy as np

from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.lessons.driving.dashboard import Shot
from glassnet.lessons.driving.environment import RoadEnv
from glassnet.lessons.driving.learner import Learner
from glassnet.lessons.driving.trials import SIDEWAYS, TURN
from glassnet.lessons.driving.van import FPS, MPH

GLIMPSES, GLIMPSE = 6, 7  # stretches of the first ride that are filmed, and the frames in each
SECONDS, PUSH_AT = 9, {2 * FPS: 1, 11 * FPS // 2: -1}  # the second ride; the frame and side of each push
PUSH = (SIDEWAYS[1], sum(TURN) / 2)


def ride_along(learner: Learner, *others: Learner, minutes: float, seed: int) -> list[Shot]:
    """Each learner watches the driver, a frame at a time. The first is filmed, most often while it changes fastest."""
    frames = round(minutes * 60 * FPS)
    starts = np.geomspace(GLIMPSE, frames, GLIMPSES).round() - GLIMPSE
    filmed = set((starts[:, None] + np.arange(GLIMPSE)).ravel())
    road, shots = RoadEnv("rgb_array"), []
    retina, info = road.reset(seed=_road_seed(seed, "lesson"))
    for frame in track(range(frames), "Watching the driver"):
        if frame in filmed:
            views = "with" if learner.recovery else "without"
            shots.append(_shot(road, learner, retina, info, f"Watching the driver, {views} recovery views"))
        for each in (learner, *others):
            each.watch(retina, info["driver"])
        retina, *_, info = road.step(info["driver"])
    return shots


def take_the_wheel(learner: Learner, *, seed: int) -> list[Shot]:
    """A few seconds on a new road, with a push to each side."""
    road, shots, caption = RoadEnv("rgb_array"), [], f"ALVINN drives a new road at {MPH} mph"
    retina, info = road.reset(seed=_road_seed(seed, "film"))
    for frame in range(SECONDS * FPS):
        if side := PUSH_AT.get(frame):
            retina, info = road.push(side * PUSH[0], side * PUSH[1])
            caption = f"ALVINN is pushed {PUSH[0]:g} m to the {'right' if side > 0 else 'left'}, and turned outward"
        shots.append(_shot(road, learner, retina, info, caption, driving=True))
        retina, _, departed, _, info = road.step(learner.steer(retina))
        if departed:
            shots += [_shot(road, learner, retina, info, "ALVINN has left the road", driving=True)] * FPS
            (retina, info), caption = road.put_back(), "Put back in the middle, ALVINN drives on"
    return shots


def _road_seed(seed: int, purpose: str) -> int:
    return int(generator(seed, purpose).integers(2**63))


def _shot(
    road: RoadEnv, learner: Learner, retina: np.ndarray, info: dict[str, Any], caption: str, *, driving: bool = False
) -> Shot:
    return Shot(
        caption=caption,
        driving=driving,
        seconds=info["miles"] / MPH * 3600,
        photo=road.render(),
        retina=retina[0],
        weights=learner.net.hidden_weights(),
        outputs=learner.outputs(retina),
        steering=learner.steer(retina),
        driver=info["driver"],
        offset=info["offset"],
    )
