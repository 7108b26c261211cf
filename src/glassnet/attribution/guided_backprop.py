from torch import Tensor

from glassnet.models.classifier import Classifier
from glassnet.models.classifier.rectifiers import Rectifiers


def guided_backprop(clf: Classifier, pixels: Tensor, targets: Tensor) -> Tensor:
    """The gradient, with each ReLU letting only its positive part through (Springenberg et al., 2015)."""
    with clf.differentiating(), Rectifiers(lambda _: lambda gradient, on: gradient.relu() * on):
        return clf.input_gradient(pixels, targets).abs().amax(dim=1)
