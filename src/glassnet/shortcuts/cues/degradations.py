"""What another camera or another pipeline does to a photo, and the nearest thing to undoing it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from glassnet.data.images.corruptions import blur, compressed, noise

LADDERS = {
    "blur": (0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0),  # the Gaussian's sigma, in pixels
    "noise": (0.015, 0.025, 0.04, 0.065, 0.1, 0.15, 0.23),  # standard deviation, in each channel apart
    "grain": (0.015, 0.025, 0.04, 0.065, 0.1, 0.15, 0.23),  # the same in all channels
    "jpeg": (60, 40, 27, 18, 12, 8, 5),  # quality
}
WORDS = {"blur": "blur", "noise": "noise", "grain": "grain", "jpeg": "JPEG artefacts"}


@dataclass(frozen=True)
class Degradation:
    """Photos are H x W x C uint8, at the resolution that they were stored in."""

    kind: str
    strength: float

    def __str__(self) -> str:
        unit = {"blur": f"{self.strength:.1f} px", "jpeg": f"quality {self.strength:.0f}"}
        return f"{WORDS[self.kind]} (about {unit.get(self.kind, f'{self.strength * 255:.0f} grey levels')})"

    @property
    def severity(self) -> float:
        """Comparable within one kind."""
        return -self.strength if self.kind == "jpeg" else self.strength

    def apply(self, photo: np.ndarray, draws: np.random.Generator) -> np.ndarray:
        if self.kind == "jpeg":
            return compressed(photo, self.strength)
        if self.kind == "blur":
            return _bytes(blur(photo.T.astype(np.float32), self.strength / min(photo.shape[:2]), draws).T)
        blank = np.zeros_like(photo if self.kind == "noise" else photo[..., :1])
        return _bytes(photo + noise(blank, 255 * self.strength, draws))

    def undo(self, photo: np.ndarray) -> np.ndarray:
        """Only ever approximate: what was lost stays lost."""
        values = photo.astype(np.float32)
        if self.kind == "blur":  # Wiener's deconvolution; cosines suit the blur's mirrored border
            y, x = (np.pi * np.arange(side) / side for side in photo.shape[:2])
            kept = np.exp(-(self.strength**2) * (y[:, None] ** 2 + x**2) / 2)[..., None]
            return _bytes(fft.idctn(fft.dctn(values, axes=(0, 1)) * kept * 1.003 / (kept**2 + 0.003), axes=(0, 1)))
        # Lee's filter: smooth where the variation is no more than the damage explains.
        damage = 255 * (0.5 / self.strength if self.kind == "jpeg" else self.strength)
        mean = ndimage.gaussian_filter(values, (1.2, 1.2, 0))
        variance = ndimage.gaussian_filter((values - mean) ** 2, (1.2, 1.2, 0)).mean(axis=2, keepdims=True)
        return _bytes(mean + (values - mean) * (1 - damage**2 / (variance + 1e-6)).clip(0, 1))


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(0, 255).astype(np.uint8)
