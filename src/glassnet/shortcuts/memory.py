"""How much surer a model is of the images that it trained on. They keep their answers where new ones would flip."""

import numpy as np

FEWEST = 5  # images of a class on each side


def head_starts(logits: np.ndarray, labels: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """For each training image, the margin by which its class's training images lead its held-out ones; else 0."""
    return _leads(_margins(logits, labels), labels, trained)


def worn_off(
    before: np.ndarray, after: np.ndarray, rows: np.ndarray, labels: np.ndarray, trained: np.ndarray
) -> np.ndarray:
    """For each trial, how much more margin an edit takes from training images than from held-out ones. An edited
    image is partly new to the model, and what it has lost of its head start must not be taken twice."""
    images, trials = np.unique(rows, return_inverse=True)
    lost = _margins(before, labels[rows]) - _margins(after, labels[rows])
    return _leads(np.bincount(trials, lost) / np.bincount(trials), labels[images], trained[images])[trials]


def _leads(values: np.ndarray, labels: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Shrunk by their own error (James and Stein, 1961), so one that chance explains counts for nothing."""
    leads = np.zeros(len(labels))
    for label in np.unique(labels):
        seen, new = (values[(labels == label) & side] for side in (trained, ~trained))
        if min(len(seen), len(new)) < FEWEST:
            continue
        lead, variance = seen.mean() - new.mean(), seen.var(ddof=1) / len(seen) + new.var(ddof=1) / len(new)
        if lead > np.sqrt(variance):
            leads[(labels == label) & trained] = lead - variance / lead
    return leads


def _margins(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    own = np.arange(logits.shape[1]) == labels[:, None]
    return logits[own] - np.where(own, -np.inf, logits).max(1)
