"""Learning on the fly: one frame, one gradient step."""

import numpy as np
import torch

from glassnet.core.errors import InputError
from glassnet.core.randomness import generator, seeded
from glassnet.lessons.driving.recovery import recovery_examples
from glassnet.tasks.driving.alvinn import RETINA, Alvinn, bump_loss, centre_of_mass

MEMORY = 4000  # examples, so that a long bend does not wipe out the last one
BATCH = 64
HIDDEN_RATE, OUTPUT_RATE = 4e-5, 2e-2  # a hidden unit sums 960 steps, and would soon saturate


class Learner:
    """ALVINN beside a driver. `watch` and `steer` may be called in any order, and `recovery` switched at any time."""

    def __init__(self, *, recovery: bool = True, seed: int = 0) -> None:
        self.recovery = recovery
        self.frames = 0
        with seeded(seed):
            self.net = Alvinn()
        rates = ((self.net.hidden, HIDDEN_RATE), (self.net.output, OUTPUT_RATE))
        self._optimizer = torch.optim.Adam([{"params": part.parameters(), "lr": lr} for part, lr in rates], fused=True)
        self._draws = generator(seed, "learner")
        self._retinas, self._steering = np.empty((MEMORY, 1, *RETINA), np.float32), np.empty(MEMORY, np.float32)
        self._held = 0

    def watch(self, retina: np.ndarray, steering: float) -> float:
        """Remember one frame and what the driver did, and learn from a sample of the memory. Returns the loss."""
        retina = _checked(retina)
        if not -1 <= steering <= 1:
            raise InputError(f"The steering is {steering}. Give a number from -1, full left, to 1, full right.")
        self._remember(retina[None], np.array([steering]))
        if self.recovery:
            self._remember(*recovery_examples(retina, steering, self._draws))
        rows = self._draws.integers(self._held, size=BATCH)
        with torch.enable_grad():
            loss = bump_loss(self.net(torch.from_numpy(self._retinas[rows])), torch.from_numpy(self._steering[rows]))
            self._optimizer.zero_grad()
            loss.backward()
        self._optimizer.step()
        self.frames += 1
        return loss.item()

    def steer(self, retina: np.ndarray) -> float:
        return float(self.steer_all(_checked(retina)[None])[0])

    @torch.no_grad()
    def steer_all(self, retinas: np.ndarray) -> np.ndarray:
        return centre_of_mass(self.net(torch.from_numpy(retinas))).numpy()

    @torch.no_grad()
    def outputs(self, retina: np.ndarray) -> np.ndarray:
        """The 30 output units, from left to right, in 0..1."""
        return self.net(torch.from_numpy(_checked(retina)[None]))[0].sigmoid().numpy()

    def _remember(self, retinas: np.ndarray, steering: np.ndarray) -> None:
        """In free places while there are some, then in place of random old examples."""
        rows = self._held + np.arange(len(retinas))
        rows = np.where(rows < MEMORY, rows, self._draws.integers(MEMORY, size=len(rows)))
        self._retinas[rows], self._steering[rows] = retinas, steering
        self._held = min(self._held + len(rows), MEMORY)


def _checked(retina: np.ndarray) -> np.ndarray:
    retina = np.array(retina, dtype=np.float32)
    if retina.shape not in (RETINA, (1, *RETINA)) or not np.isfinite(retina).all():
        raise InputError(
            f"A retina must be 30×32 finite numbers, and this has the shape {retina.shape}. "
            "Pass the observation from the environment's reset or step."
        )
    return retina.reshape(1, *RETINA)
