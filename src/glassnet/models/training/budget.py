"""How much training a repair can afford."""

import numpy as np

from glassnet.models.classifier import Classifier

OPERATIONS = 2e13  # for one run of training: a few minutes on two cores
FEWEST_SEEN, MOST_SEEN = 1500, 20_000  # images shown in that run


def images_seen(clf: Classifier) -> int:
    """How many images the budget pays for. A backward pass costs about two forward ones."""
    return int(np.clip(OPERATIONS / (3 * max(clf.operations, 1)), FEWEST_SEEN, MOST_SEEN))


def is_large(clf: Classifier) -> bool:
    """Whether training all of it takes minutes. On thumbnails its weights, not the images, make the cost."""
    return images_seen(clf) < MOST_SEEN or clf.summary().parameters > 2_000_000
