from torch import Tensor

from glassnet.models.classifier import Classifier


def saliency(clf: Classifier, pixels: Tensor, targets: Tensor) -> Tensor:
    """How much the logit moves with each pixel, in its most telling channel (Simonyan et al., 2013)."""
    return clf.input_gradient(pixels, targets).abs().amax(dim=1)
