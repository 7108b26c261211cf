from torch import Tensor
from torch.nn.functional import interpolate

from glassnet.classifier import Classifier


def grad_cam(clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str) -> Tensor:
    """Weight each feature map by its mean gradient (Selvaraju et al., 2017)."""
    features, gradients = clf.layer_gradient(pixels, layer, targets)  # both N x C x h x w
    weights = gradients.mean(dim=(2, 3), keepdim=True)
    coarse = (weights * features).sum(dim=1, keepdim=True).relu()
    return interpolate(coarse, pixels.shape[-2:], mode="bilinear")[:, 0]
