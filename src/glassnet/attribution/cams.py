"""Class activation maps: four ways to weight a layer's feature maps by their gradients. Both are N x C x h x w."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import interpolate

from glassnet.models.classifier import Classifier


def grad_cam(features: Tensor, gradients: Tensor) -> Tensor:
    """Weight each feature map by its mean gradient (Selvaraju et al., 2017)."""
    return gradients.mean(dim=(2, 3), keepdim=True)


def grad_cam_plus(features: Tensor, gradients: Tensor) -> Tensor:
    """Weight by the positive gradients, so that each of several objects counts (Chattopadhay et al., 2018)."""
    # The paper's equation 19, with the 1e-6 of its usual implementations.
    alpha = gradients**2 / (2 * gradients**2 + features.sum(dim=(2, 3), keepdim=True) * gradients**3 + 1e-6)
    return (alpha * gradients.relu()).sum(dim=(2, 3), keepdim=True)


def hires_cam(features: Tensor, gradients: Tensor) -> Tensor:
    """Weight each place by its own gradient (Draelos and Carin, 2020)."""
    return gradients


def layer_cam(features: Tensor, gradients: Tensor) -> Tensor:
    """Weight each place by its own gradient, where that is positive (Jiang et al., 2021)."""
    return gradients.relu()


@dataclass(frozen=True)
class Cam:
    weights: Callable[[Tensor, Tensor], Tensor]

    def __call__(self, clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str) -> Tensor:
        return self.with_logits(clf, pixels, targets, layer=layer)[0]

    def with_logits(self, clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str) -> tuple[Tensor, Tensor]:
        """The one pass that a map needs gives the prediction too."""
        features, gradients, logits = clf.layer_gradient(pixels, layer, targets)
        return evidence(self.weights(features, gradients) * features, pixels), logits


def evidence(weighted: Tensor, pixels: Tensor) -> Tensor:
    """The positive part of the weighted maps' sum, at the image's size."""
    return interpolate(weighted.sum(dim=1, keepdim=True).relu(), pixels.shape[-2:], mode="bilinear")[:, 0]
