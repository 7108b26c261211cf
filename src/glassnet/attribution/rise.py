import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from glassnet.attribution.perturbation import masked_scores
from glassnet.core.randomness import generator
from glassnet.data.images.store import chunks
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.targets import target_probability

CELLS = 7


def rise(
    clf: Classifier, pixels: Tensor, targets: Tensor, *, samples: int = 1000, baseline: str = "mean", seed: int = 0
) -> Tensor:
    """Random smooth masks, each weighted by the probability that it leaves (Petsiuk et al., 2018).

    The mean probability is taken off first. That shifts the paper's map by a constant, and removes the noise
    of some pixels having been shown more often than others.
    """
    (height, width), draws = pixels.shape[2:], generator(seed, "rise")
    cell = np.ceil(np.array([height, width]) / CELLS).astype(int)
    grids = torch.from_numpy(draws.random((samples, 1, CELLS, CELLS)) < 0.5)
    shifts = draws.integers(cell, size=(samples, 2))

    def masks(numbers: np.ndarray) -> Tensor:
        smooth = interpolate(grids[numbers].float(), ((CELLS + 1) * cell).tolist(), mode="bilinear")[:, 0]
        return torch.stack(
            [m[y : y + height, x : x + width] for m, (y, x) in zip(smooth, shifts[numbers], strict=True)]
        )

    scores = masked_scores(clf, pixels, targets, masks, samples, baseline, target_probability).cpu()
    scores -= scores.mean(dim=1, keepdim=True)
    total = torch.zeros(len(pixels), height, width)
    for numbers in chunks(np.arange(samples), clf.batch_size):
        shown = masks(numbers)
        for row, weights in enumerate(scores[:, numbers]):
            total[row] += (weights[:, None, None] * shown).sum(dim=0)
    return total / (0.5 * samples)
