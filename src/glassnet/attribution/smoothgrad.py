import torch
from torch import Tensor

from glassnet.classifier import Classifier
from glassnet.classifier.devices import moved
from glassnet.progress import track
from glassnet.randomness import generator


def smoothgrad(
    clf: Classifier, pixels: Tensor, targets: Tensor, *, samples: int = 32, noise: float = 0.15, seed: int = 0
) -> Tensor:
    """The gradient's size, averaged over noisy copies of the image (Smilkov et al., 2017)."""
    draws, total = generator(seed, "smoothgrad"), torch.zeros_like(pixels)
    for _ in track(range(samples), "Adding noise"):
        jitter = torch.from_numpy(draws.standard_normal(pixels.shape[1:], dtype="f"))
        total += clf.input_gradient(pixels + noise * moved(jitter, pixels.device), targets).abs()
    return total.amax(dim=1) / samples
