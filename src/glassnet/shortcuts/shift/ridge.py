"""Linear probes by ridge regression, which is solved exactly and so can be cross-validated in a moment."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

PENALTY = 0.3  # in units of the features' variance, against a weight of 1 for an image
MOST_WEIGHT = 3  # of an image of a rare class


@dataclass(frozen=True, eq=False)
class Probe:
    weight: np.ndarray  # D x K
    bias: np.ndarray

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        *,
        penalty: float = PENALTY,
        bias: bool = True,
    ) -> "Probe":
        centre, usual = (np.average(x, 0, weights).astype(np.float32) * bias for x in (features, targets))
        root = np.sqrt(weights, dtype=np.float32)[:, None]
        x, y = (features - centre) * root, ((targets - usual) * root).astype(np.float32)
        ridge = penalty * float(np.square(features - centre).sum(1).mean()) + 1e-12
        gram = x @ x.T if (wide := len(x) < x.shape[1]) else x.T @ x
        solved = solve(gram.astype(float) + ridge * np.eye(len(gram)), y if wide else x.T @ y, assume_a="pos")
        weight = (x.T @ solved if wide else solved).astype(np.float32)
        return cls(weight, usual - centre @ weight)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weight + self.bias


def balancing(labels: np.ndarray) -> np.ndarray:
    """A weight for each image, about 1 on average, with which the classes count alike."""
    counts = np.bincount(labels)
    return (len(labels) / max(int(np.count_nonzero(counts)), 1) / counts[labels]).clip(max=MOST_WEIGHT)


def one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    return (labels[:, None] == np.arange(count)).astype(np.float32)
