"""What ordinary life does to a photo. Lengths are shares of the image's side, so a level means the same at any size."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from glassnet.core.lazy import torch

Draws = np.random.Generator


@dataclass(frozen=True)
class Corruption:
    edit: Callable[[np.ndarray, float, Draws], np.ndarray]  # of one image, C x H x W in 0..1
    levels: tuple[float, ...]  # from slight to severe
    unit: str  # a format for a level
    meaning: str  # what a level measures

    def apply(self, pixels: torch.Tensor, strength: float, draws: Sequence[Draws]) -> torch.Tensor:
        """A batch on the CPU, with a generator for each image."""
        images = [self.edit(image, strength, each) for image, each in zip(pixels.numpy(), draws, strict=True)]
        return torch.from_numpy(np.stack(images)).float().clamp(0, 1)


def noise(image: np.ndarray, spread: float, draws: Draws) -> np.ndarray:
    return image + spread * draws.standard_normal(image.shape, dtype="f")


def blur(image: np.ndarray, share: float, _: Draws) -> np.ndarray:
    sigma = share * min(image.shape[1:])
    return ndimage.gaussian_filter(image, (0, sigma, sigma))


def brightness(image: np.ndarray, stops: float, draws: Draws) -> np.ndarray:
    """Darker or brighter. A stop doubles the light, and pixel values go with about its 1/2.2th power."""
    return image * 2 ** (draws.choice((-stops, stops)) / 2.2)


def contrast(image: np.ndarray, left: float, _: Draws) -> np.ndarray:
    mean = image.mean(axis=(1, 2), keepdims=True)
    return mean + left * (image - mean)


def fog(image: np.ndarray, density: float, draws: Draws) -> np.ndarray:
    """A pale veil whose thickness drifts over the picture."""
    patches = Image.fromarray(draws.random((4, 4), dtype="f")).resize(image.shape[:0:-1], Image.Resampling.BICUBIC)
    clear = (1 - density) ** (0.5 + np.asarray(patches))
    return clear * image + (1 - clear) * 0.85


def jpeg(image: np.ndarray, quality: float, _: Draws) -> np.ndarray:
    photo = np.rint(image.clip(0, 1) * 255).astype(np.uint8).transpose(1, 2, 0)
    return compressed(photo, quality).transpose(2, 0, 1) / np.float32(255)


def compressed(photo: np.ndarray, quality: float) -> np.ndarray:
    """H x W x C bytes, after a trip through JPEG."""
    image = Image.fromarray(photo[..., 0] if photo.shape[2] == 1 else photo)
    image.save(buffer := io.BytesIO(), "jpeg", quality=round(quality))
    return np.atleast_3d(np.asarray(Image.open(buffer)))


def rotation(image: np.ndarray, degrees: float, draws: Draws) -> np.ndarray:
    angle = np.radians(draws.choice((-degrees, degrees)))
    return _moved(image, np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]), np.zeros(2))


def shift(image: np.ndarray, share: float, draws: Draws) -> np.ndarray:
    angle = draws.uniform(0, 2 * np.pi)
    return _moved(image, np.eye(2), np.rint(share * min(image.shape[1:]) * np.array([np.sin(angle), np.cos(angle)])))


def scale(image: np.ndarray, factor: float, draws: Draws) -> np.ndarray:
    return _moved(image, np.eye(2) * factor ** draws.choice((-1.0, 1.0)), np.zeros(2))


def occlusion(image: np.ndarray, share: float, draws: Draws) -> np.ndarray:
    size = np.array(image.shape[1:])
    sides = np.rint(size * share**0.5).clip(min=1).astype(int)
    (top, left), covered = (draws.random(2) * (size - sides + 1)).astype(int), image.copy()
    covered[:, top : top + sides[0], left : left + sides[1]] = image.mean(axis=(1, 2), keepdims=True)
    return covered


def _moved(image: np.ndarray, matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """About the centre. The border is drawn out: black corners would be a corruption of their own."""
    size = np.array(image.shape[1:])
    places = np.indices(image.shape[1:], dtype="f").reshape(2, -1).T - (size - 1) / 2
    grid = torch.from_numpy(((places @ matrix.T + offset) * 2 / size).astype("f")).flip(1).view(1, *image.shape[1:], 2)
    planes = torch.from_numpy(image).float()[None]
    return torch.nn.functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)[0].numpy()


CORRUPTIONS = {
    "noise": Corruption(noise, (0.015, 0.03, 0.06, 0.12, 0.24), "{:.1%}", "standard deviation, of the pixels' range"),
    "blur": Corruption(blur, (0.004, 0.008, 0.016, 0.028, 0.045), "{:.1%}", "radius, of the image's side"),
    "brightness": Corruption(brightness, (0.5, 1, 2, 3, 4), "±{:g}", "stops of exposure"),
    "contrast": Corruption(contrast, (0.85, 0.7, 0.5, 0.3, 0.15), "{:.0%}", "contrast left"),
    "fog": Corruption(fog, (0.1, 0.2, 0.4, 0.6, 0.8), "{:.0%}", "thickness of the veil"),
    "jpeg": Corruption(jpeg, (80, 60, 30, 15, 6), "{:g}", "JPEG quality"),
    "rotation": Corruption(rotation, (4, 8, 16, 30, 45), "±{:g}°", "angle"),
    "shift": Corruption(shift, (0.03, 0.06, 0.12, 0.2, 0.3), "{:.0%}", "distance, of the image's side"),
    "scale": Corruption(scale, (1.06, 1.12, 1.3, 1.6, 2), "×{:g}", "larger or smaller by"),
    "occlusion": Corruption(occlusion, (0.02, 0.04, 0.1, 0.2, 0.35), "{:.0%}", "share of the image hidden"),
}
MILD = 2  # the levels that any camera may bring


def corrupt_at_random(pixels: torch.Tensor, draws: Draws) -> torch.Tensor:
    """For training: half of the images get one corruption each, at any level but the severest."""
    edited, kinds = pixels.cpu().clone(), list(CORRUPTIONS.values())
    for row in np.flatnonzero(draws.random(len(pixels)) < 0.5):
        kind = kinds[draws.integers(len(kinds))]
        edited[row] = kind.apply(edited[row, None], draws.choice(kind.levels[:-1]), [draws])[0]
    return edited.to(pixels.device)
