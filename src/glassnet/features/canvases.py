"""Ways to turn free parameters into an image. The same ascent finds noise in one and shapes in another."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

# Photos vary most in brightness, less from red to blue, and least from green to magenta (Olah et al., 2017).
COLOURS = torch.tensor([[0.58, 0.58, 0.58], [0.2, 0.0, -0.2], [0.045, -0.09, 0.045]])


class Canvas(ABC):
    rate: ClassVar[float]  # Adam's first step size
    parameters: Tensor

    @abstractmethod
    def __init__(self, noise: Tensor, ground: Tensor) -> None:
        """`noise` is standard normal, N x C x H x W; `ground` is the plain image that the ascent starts from."""

    @abstractmethod
    def pixels(self) -> Tensor: ...

    def constrain(self) -> None:  # noqa: B027 (most canvases have no bounds)
        """Called after each step."""


class Pixels(Canvas):
    """Each pixel for itself."""

    rate = 0.05

    def __init__(self, noise: Tensor, ground: Tensor) -> None:
        self.parameters = (ground + 0.05 * noise).clamp(0, 1).requires_grad_()

    def pixels(self) -> Tensor:
        return self.parameters

    def constrain(self) -> None:
        self.parameters.data.clamp_(0, 1)


class Fourier(Canvas):
    """Waves in decorrelated colours, scaled so that each octave moves equally fast (Olah et al., 2017)."""

    rate = 0.1

    def __init__(self, noise: Tensor, ground: Tensor) -> None:
        self.size, self.ground = noise.shape[2:], ground
        self.scale = _falloff(self.size).to(noise.device) / 4
        self.parameters = (0.02 * torch.view_as_real(torch.fft.rfft2(noise, norm="ortho"))).requires_grad_()

    def pixels(self) -> Tensor:
        return _coloured(
            torch.fft.irfft2(torch.view_as_complex(self.parameters) * self.scale, self.size, norm="ortho"), self.ground
        )


class Maco(Canvas):
    """Only the waves' phases move; their strengths stay those of a photo (Fel et al., 2023).

    The paper takes those from ImageNet's mean spectrum. Here they follow the 1/f law that photos obey.
    """

    rate = 0.6

    def __init__(self, noise: Tensor, ground: Tensor) -> None:
        self.size, self.ground = noise.shape[2:], ground
        falloff = _falloff(self.size) ** 1.15
        falloff[0, 0] = 0
        self.strengths = (1.6 * falloff / falloff.square().mean().sqrt()).to(noise.device)
        self.parameters = torch.fft.rfft2(noise).angle().requires_grad_()

    def pixels(self) -> Tensor:
        waves = torch.complex(self.strengths * self.parameters.cos(), self.strengths * self.parameters.sin())
        return _coloured(torch.fft.irfft2(waves, self.size, norm="ortho"), self.ground)


CANVASES: dict[str, type[Canvas]] = {"fourier": Fourier, "maco": Maco, "pixels": Pixels}


def _falloff(size: torch.Size) -> Tensor:
    frequencies = torch.hypot(torch.fft.fftfreq(size[0])[:, None], torch.fft.rfftfreq(size[1]))
    return 1 / frequencies.clamp_min(1 / max(size))


def _coloured(values: Tensor, ground: Tensor) -> Tensor:
    if values.shape[1] == 3:
        values = torch.einsum("nkhw,kc->nchw", values, COLOURS.to(values.device))
    return (values + ground.logit(0.05)).sigmoid()
