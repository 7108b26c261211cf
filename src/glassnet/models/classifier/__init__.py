"""One wrapper around any image classifier: pixels in, logits out."""

from glassnet.models.classifier.classifier import Classifier
from glassnet.models.classifier.preprocess import Preprocess

__all__ = ["Classifier", "Preprocess"]
