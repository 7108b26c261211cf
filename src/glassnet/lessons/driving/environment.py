"""One van on one road, as a gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from glassnet.core.errors import InputError
from glassnet.lessons.driving.camera import photos, retinas
from glassnet.lessons.driving.driver import driver
from glassnet.lessons.driving.van import FPS, MILE, STRIDE, VERGE, Vans
from glassnet.tasks.driving.alvinn import RETINA

MOST_SIDEWAYS, MOST_TURN = 5.0, 0.5


class RoadEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """The observation is the retina, and the action is the steering. The reward falls from 1 on the centre line to 0
    where a wheel leaves the road, which ends the episode.

    `info` is not for the network: it has `offset` in metres, `miles`, and the steering of the built-in `driver`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": FPS}  # noqa: RUF012 (gymnasium declares it so)

    def __init__(self, render_mode: str | None = None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"No render mode named {render_mode!r}. Use 'rgb_array', or leave it out.")
        self.render_mode = render_mode
        self.observation_space = Box(0, 1, (1, *RETINA), np.float32)
        self.action_space = Box(-1, 1, (1,), np.float32)
        self._van: Vans | None = None
        self._frames = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start in the middle of a new road."""
        super().reset(seed=seed)
        self._van, self._frames = Vans.start(1, self.np_random), 0
        return self._look()

    def step(self, action: np.ndarray | float) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """A fifteenth of a second. Steering beyond -1 or 1 is full lock."""
        steering = np.asarray(action, dtype=float).ravel()
        if steering.size != 1 or not np.isfinite(steering[0]):
            raise InputError(f"The action is {action!r}. Give one number from -1, full left, to 1, full right.")
        self._van = self._started().steered(steering)
        self._frames += 1
        retina, info = self._look()
        reward = 1 - abs(info["offset"]) / VERGE
        return retina, max(reward, 0.0), reward < 0, False, info

    def push(self, sideways: float, turn: float = 0.0) -> tuple[np.ndarray, dict[str, Any]]:
        """Move the van to the right by metres, and turn it to the right by radians. Returns the same as `reset`."""
        if not (abs(sideways) <= MOST_SIDEWAYS and abs(turn) <= MOST_TURN):
            raise InputError(
                f"The push is {sideways} m and {turn} rad. Give at most {MOST_SIDEWAYS:g} m and {MOST_TURN:g} rad."
            )
        self._van = self._started().pushed(sideways, turn)
        return self._look()

    def put_back(self) -> tuple[np.ndarray, dict[str, Any]]:
        """Carry on from the middle of the same road. Returns the same as `reset`."""
        self._van = self._started().put_back(np.array([True]))
        return self._look()

    def render(self) -> Any:
        """The view through the windscreen, in colour."""
        return photos(self._started())[0] if self.render_mode else None

    def _look(self) -> tuple[np.ndarray, dict[str, Any]]:
        van = self._started()
        info = {"offset": van.offset.item(), "miles": self._frames * STRIDE / MILE, "driver": driver(van).item()}
        return retinas(van, self.np_random)[0], info

    def _started(self) -> Vans:
        if self._van is None:
            raise gymnasium.error.ResetNeeded("The van is not on a road yet. Call reset() first.")
        return self._van


gymnasium.register("glassnet/Road-v0", entry_point=f"{__name__}:RoadEnv", max_episode_steps=round(MILE / STRIDE))
