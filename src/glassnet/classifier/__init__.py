"""One wrapper around any image classifier: pixels in, logits out."""

from glassnet.classifier.classifier import Classifier
from glassnet.classifier.preprocess import Preprocess

__all__ = ["Classifier", "Preprocess"]
