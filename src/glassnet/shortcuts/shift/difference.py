"""Whether the new images, and the answers for them, differ from the old."""

import numpy as np

from glassnet.core.intervals import Estimate, Z, difference
from glassnet.shortcuts.shift.ridge import Probe, balancing
from glassnet.shortcuts.shift.shift import Shift

FOLDS, PENALTY = 5, 1.0
FEWEST = 10  # images on each side, for a class to be compared by itself


def separability(shift: Shift) -> dict[int | None, Estimate]:
    """How well a cross-validated probe tells new images from old (a classifier two-sample test), from 0 at chance to
    1: overall, and within each predicted class. Only images of one predicted class are compared, so that another mix
    of classes is no difference."""
    sides = shift.reference, shift.new
    features = np.vstack([shift.features(side) for side in sides])
    folds, new = shift.folds(FOLDS, *sides), np.repeat([0, 1], list(map(len, sides)))
    said = np.concatenate([shift.reference_logits, shift.logits]).argmax(1)
    shared = np.intersect1d(said[new == 0], said[new == 1])
    found: dict[int | None, Estimate] = {
        None: _skill(_scores(features, new, folds), new, said if len(shared) else 0 * said)
    }
    for label in shared.tolist():
        if np.bincount(new[rows := said == label]).min() >= FEWEST:
            found[label] = _skill(_scores(features[rows], new[rows], folds[rows]), new[rows], said[rows])
    return found


def _scores(features: np.ndarray, new: np.ndarray, folds: np.ndarray) -> np.ndarray:
    scores = np.zeros(len(new))
    for fold in np.unique(folds):
        if len(np.unique(new[rest := folds != fold])) == 2:
            sides = new[rest]
            probe = Probe.fit(features[rest], sides[:, None] - 0.5, balancing(sides), penalty=PENALTY)
            scores[~rest] = probe(features[~rest])[:, 0] - probe(features[rest]).mean()
    return scores


def _skill(scores: np.ndarray, new: np.ndarray, strata: np.ndarray) -> Estimate:
    """Twice the AUC, less 1, with the variance of DeLong et al. (1988). That is doubled, as the folds learn from each
    other's images."""
    alike = strata[new == 1, None] == strata[new == 0]
    wins = np.sign(scores[new == 1, None] - scores[new == 0])
    value = float(wins[alike].mean())
    parts = [((wins - value) * alike).sum(axis) / alike.sum() for axis in (0, 1)]
    counts = [int(alike.any(axis).sum()) for axis in (0, 1)]
    reach = Z * float(np.sqrt(2 * sum((part**2).sum() for part in parts) + 1 / min(counts) ** 2))
    return Estimate(value, max(value - reach, -1), min(value + reach, 1), min(counts))


def moves(shift: Shift) -> dict[int, Estimate]:
    """For each class, the share of the new images that get it as their answer, less that of the old."""
    new, old = shift.logits.argmax(1), shift.reference_logits.argmax(1)
    return {label: difference(new == label, old == label) for label in np.union1d(new, old).tolist()}


def disagreements(shift: Shift) -> tuple[np.ndarray, np.ndarray]:
    """Whether a teacher of the old images alone answers otherwise than the model: for each new image, and each old."""
    teacher = shift.probe()
    new, old = (teacher(shift.features(side)).argmax(1) for side in (shift.new, shift.reference))
    return new != shift.logits.argmax(1), old != shift.reference_logits.argmax(1)


def unfamiliarity(shift: Shift) -> np.ndarray:
    """Each new image's distance from the nearest old one."""
    known = np.vstack([shift.features(shift.taught), shift.features(shift.reference)])
    return 1 - (shift.features(shift.new) @ known.T).max(1)
