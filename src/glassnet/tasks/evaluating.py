"""Scoring an image classifier."""

from glassnet.classifier import Classifier
from glassnet.classifier.matching import match_classes
from glassnet.data import Data, Decoded, read_data
from glassnet.data.decoded import announce_skipped
from glassnet.results import Evaluation


def evaluate(clf: Classifier, data: Data) -> Evaluation:
    """Accuracy on the data's `test` split, else its `val` split, else all of it."""
    images = scored_images(clf, data)
    scored = images.data
    return Evaluation.of(scored.classes, scored.labels, clf.score(images), scored.split_names(), scored.skipped)


def scored_images(clf: Classifier, data: Data) -> Decoded:
    """The split that is scored, in the model's frame and with its class numbers."""
    images = Decoded.of(match_classes(clf, read_data(data), scoring=True).scored(), clf.frame)
    announce_skipped(images.data.skipped)
    return images
