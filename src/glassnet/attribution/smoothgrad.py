import torch
from torch import Tensor

from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.devices import moved


def smoothgrad(
    clf: Classifier, pixels: Tensor, targets: Tensor, *, samples: int = 32, noise: float = 0.15, seed: int = 0
) -> Tensor:
    """The gradient's size, averaged over noisy copies of the image (Smilkov et al., 2017)."""
    draws, total = generator(seed, "smoothgrad"), torch.zeros_like(pixels)
    for _ in track(range(samples), "Adding noise"):
        jitter = torch.from_numpy(draws.standard_normal(pixels.shape[1:], dtype="f"))
        total += clf.input_gradient(pixels + noise * moved(jitter, pixels.device), targets).abs()
    return total.amax(dim=1) / samples
