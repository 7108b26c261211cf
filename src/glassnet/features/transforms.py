"""Small random changes of view. A pattern that survives them is no accident of the pixel grid."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.errors import InputError, choose


@dataclass(frozen=True, kw_only=True)
class Transforms:
    """The most that each step's view may differ from the image."""

    shift: float = 0.03  # of the side
    scale: float = 0.07
    rotate: float = 5.0  # degrees
    noise: float = 0.01  # standard deviation

    def __post_init__(self) -> None:
        for name, most in {"shift": 0.5, "scale": 0.9, "rotate": 180, "noise": 1}.items():
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} is {getattr(self, name)}. Give a number from 0 to {most}.")

    @classmethod
    def named(cls, names: str) -> "Transforms":
        """`all`, `none`, or some of them with commas, each at its usual strength."""
        usual, wanted = {f.name: f.default for f in fields(cls)}, [name.strip().lower() for name in names.split(",")]
        for name in wanted:
            choose({**usual, "all": None, "none": None}, name, "transform")
        return cls() if "all" in wanted else cls(**{name: 0.0 for name in usual if name not in wanted})

    def __call__(self, pixels: Tensor, draws: np.random.Generator) -> Tensor:
        """One view for the whole batch, so that an image does not depend on its company."""
        x, y, zoom, turn = draws.uniform(-1, 1, 4) * (
            2 * self.shift,
            2 * self.shift,
            self.scale,
            np.radians(self.rotate),
        )
        if self.shift or self.scale or self.rotate:
            cos, sin, aspect = (1 + zoom) * np.cos(turn), (1 + zoom) * np.sin(turn), pixels.shape[2] / pixels.shape[3]
            matrix = pixels.new_tensor([[[cos, -sin * aspect, x], [sin / aspect, cos, y]]])
            grid = F.affine_grid(matrix, [1, *pixels.shape[1:]], align_corners=False).expand(len(pixels), -1, -1, -1)
            pixels = F.grid_sample(pixels - 0.5, grid, align_corners=False) + 0.5
        if self.noise:
            jitter = torch.from_numpy(draws.standard_normal(pixels.shape[1:], dtype="f"))
            pixels = pixels + self.noise * jitter.to(pixels.device)
        return pixels
