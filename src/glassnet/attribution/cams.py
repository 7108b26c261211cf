"""Class activation maps: four ways to add up a layer's feature maps by their gradients."""

from torch import Tensor
from torch.nn.functional import interpolate

from glassnet.classifier import Classifier


def grad_cam(clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str) -> Tensor:
    """Weight each feature map by its mean gradient (Selvaraju et al., 2017)."""
    features, gradients = clf.layer_gradient(pixels, layer, targets)  # both N x C x h x w
    return evidence(gradients.mean(dim=(2, 3), keepdim=True) * features, pixels)


def grad_cam_plus(clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str) -> Tensor:
    """Weight by the positive gradients, so that each of several objects counts (Chattopadhay et al., 2018)."""
    features, gradients = clf.layer_gradient(pixels, layer, targets)
    # The paper's equation 19, with the 1e-6 of its usual implementations.
    alpha = gradients**2 / (2 * gradients**2 + features.sum(dim=(2, 3), keepdim=True) * gradients**3 + 1e-6)
    return evidence((alpha * gradients.relu()).sum(dim=(2, 3), keepdim=True) * features, pixels)


def hires_cam(clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str) -> Tensor:
    """Weight each place by its own gradient (Draelos and Carin, 2020)."""
    features, gradients = clf.layer_gradient(pixels, layer, targets)
    return evidence(gradients * features, pixels)


def layer_cam(clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str) -> Tensor:
    """Weight each place by its own gradient, where that is positive (Jiang et al., 2021)."""
    features, gradients = clf.layer_gradient(pixels, layer, targets)
    return evidence(gradients.relu() * features, pixels)


def evidence(weighted: Tensor, pixels: Tensor) -> Tensor:
    """The positive part of the weighted maps' sum, at the image's size."""
    return interpolate(weighted.sum(dim=1, keepdim=True).relu(), pixels.shape[-2:], mode="bilinear")[:, 0]
