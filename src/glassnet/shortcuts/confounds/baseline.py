"""A quick classifier for a few numbers an image, and the skill of any classifier."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from glassnet.core.intervals import Estimate, Z, difference, proportion

LANDMARKS = 192
Skills = dict[int | None, Estimate]  # by class; None is all the classes together


class Baseline:
    """Kernel ridge regression on ranks, through a few landmark images (Nyström). It is as good as a forest on such
    numbers, and its folds share one pass over them."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> None:
        self.classes, index = np.unique(labels, return_inverse=True)
        self._sorted = np.sort(features, axis=0)
        ranks = self._ranks(features)
        self._landmarks = np.unique(ranks[np.linspace(0, len(ranks) - 1, LANDMARKS).astype(int)], axis=0)
        distances = cdist(ranks, self._landmarks, "cityblock")
        self._width = distances.mean() + 1e-9
        kernel, targets = np.exp(-distances / self._width), np.eye(len(self.classes), dtype=np.float32)[index]
        penalty = self._kernel(self._landmarks) + 1e-6 * np.eye(len(self._landmarks))
        gram, sums, counts = kernel.T @ kernel + penalty, kernel.T @ targets, targets.sum(0)
        self._weights = _solved(gram, sums, counts)
        self.scores = np.empty(targets.shape)  # for each image, by the folds that it is not in
        for fold in np.unique(folds):
            part, held = kernel[folds == fold], targets[folds == fold]
            weights = _solved(gram - part.T @ part, sums - part.T @ held, counts - held.sum(0))
            self.scores[folds == fold] = part @ weights
        self.predicted = self.classes[self.scores.argmax(1)]

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.classes[self._scores(features).argmax(1)]

    def typicality(self, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """How much each image looks like its own class."""
        columns = np.searchsorted(self.classes, labels).clip(max=len(self.classes) - 1)
        return self._scores(features)[np.arange(len(labels)), columns]

    def _scores(self, features: np.ndarray) -> np.ndarray:
        return self._kernel(self._ranks(features)) @ self._weights

    def _kernel(self, ranks: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(ranks, self._landmarks, "cityblock") / self._width)

    def _ranks(self, features: np.ndarray) -> np.ndarray:
        pairs = zip(self._sorted.T, features.T, strict=True)
        return np.stack([known.searchsorted(x) + known.searchsorted(x, "right") for known, x in pairs], axis=1)


def _solved(gram: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weights for how many times commoner a class is near an image than overall, less one: every class counts alike."""
    return np.linalg.solve(gram, sums * counts.sum() / counts.clip(min=1) - sums.sum(1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Guesses:
    """A classifier's answers beside the labels, of at least two classes."""

    predicted: np.ndarray
    labels: np.ndarray

    @property
    def recalls(self) -> dict[int, Estimate]:
        return {int(c): proportion(self.predicted[self.labels == c] == c) for c in np.unique(self.labels)}

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([recall.value for recall in self.recalls.values()]))

    @property
    def skills(self) -> Skills:
        """0 at chance and 1 if perfect. For a class: how much more often its images are given its name than others
        are (Youden's J). Overall: balanced accuracy above chance, which is the mean of those if classes are even."""
        recalls = self.recalls
        value, low, high = np.array([[e.value, e.low, e.high] for e in recalls.values()]).T
        skill, spare = (value.sum() - 1) / (len(value) - 1), len(value) - 1
        down, up = (float(np.linalg.norm(bound - value)) / spare for bound in (low, high))
        # Answers that fall below chance by luck must not make few images look conclusive.
        luck = Z * float(np.sqrt(sum(1 / e.n for e in recalls.values()) / spare)) / len(value)
        overall: Skills = {
            None: Estimate(float(skill), float(skill - down), max(float(skill + up), luck), len(self.labels))
        }
        return overall | {c: excess(self.predicted == c, self.labels == c) for c in recalls}


def excess(has: np.ndarray, inside: np.ndarray) -> Estimate:
    """How much commoner something is inside a class than outside it. `n` counts the class."""
    return difference(has[~inside], has[inside]).below(0)
