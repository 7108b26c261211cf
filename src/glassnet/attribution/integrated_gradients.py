import numpy as np
import torch
from scipy.special import roots_sh_legendre
from torch import Tensor

from glassnet.attribution.masking import blank
from glassnet.classifier import Classifier
from glassnet.classifier.targets import target_logit
from glassnet.data.decoded import chunks
from glassnet.progress import track


def integrated_gradients(
    clf: Classifier, pixels: Tensor, targets: Tensor, *, steps: int = 50, baseline: str = "mean"
) -> Tensor:
    """Each pixel's share of the logit's rise along the line from a blank image (Sundararajan et al., 2017)."""
    places, weights = (torch.from_numpy(x).float().view(-1, 1, 1, 1) for x in roots_sh_legendre(steps))
    start, mean = blank(clf, pixels, baseline), torch.zeros_like(pixels)
    for row in range(len(pixels)):
        for part in track(chunks(np.arange(steps), clf.batch_size), "Integrating"):
            gradients = clf.input_gradient(start[row].lerp(pixels[row], places[part]), targets[[row] * len(part)])
            mean[row] += (weights[part] * gradients).sum(dim=0)
    return ((pixels - start) * mean).sum(dim=1)


def completeness_error(clf: Classifier, pixels: Tensor, targets: Tensor, maps: Tensor, baseline: str) -> Tensor:
    """How far each map's sum is from the rise that it should equal, as a share of that rise."""
    end, start = (target_logit(clf.logits(x), targets) for x in (pixels, blank(clf, pixels, baseline)))
    return (maps.sum(dim=(1, 2)) - (end - start)).abs() / (end - start).abs().clamp_min(1e-6)
