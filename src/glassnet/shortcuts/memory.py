"""How much surer a model is of the images that it trained on. They keep their answers where new ones would flip."""

import numpy as np

FEWEST = 5  # images of a class on each side


def head_starts(logits: np.ndarray, labels: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """For each training image, the margin by which its class's training images lead its held-out ones; else 0.

    The lead is shrunk by its own error (James and Stein, 1961), so one that chance explains counts for nothing.
    """
    own = np.arange(logits.shape[1]) == labels[:, None]
    margins = logits[own] - np.where(own, -np.inf, logits).max(1)
    starts = np.zeros(len(labels))
    for label in np.unique(labels):
        seen, new = (margins[(labels == label) & side] for side in (trained, ~trained))
        if min(len(seen), len(new)) < FEWEST:
            continue
        lead, variance = seen.mean() - new.mean(), seen.var(ddof=1) / len(seen) + new.var(ddof=1) / len(new)
        if lead > np.sqrt(variance):
            starts[(labels == label) & trained] = lead - variance / lead
    return starts
