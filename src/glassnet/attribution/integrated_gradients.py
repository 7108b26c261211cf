import torch
from scipy.special import roots_sh_legendre
from torch import Tensor

from glassnet.attribution.perturbation import blank
from glassnet.core.progress import track
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.targets import target_logit


def integrated_gradients(
    clf: Classifier, pixels: Tensor, targets: Tensor, *, steps: int = 50, baseline: str = "mean"
) -> Tensor:
    """Each pixel's share of the logit's rise along the line from a blank image (Sundararajan et al., 2017)."""
    nodes = (pixels.new_tensor(x).view(-1, 1, 1, 1).split(clf.batch_size) for x in roots_sh_legendre(steps))
    parts, starts, means = list(zip(*nodes, strict=True)), blank(clf, pixels, baseline), torch.zeros_like(pixels)
    for mean, start, image, target in zip(means, starts, pixels, targets, strict=True):
        for places, weights in track(parts, "Integrating"):
            mean += clf.gradient_along(torch.stack([start, image]), places, weights, target)
    return ((pixels - starts) * means).sum(dim=1)


def completeness_error(
    clf: Classifier, pixels: Tensor, logits: Tensor, targets: Tensor, maps: Tensor, baseline: str
) -> Tensor:
    """How far each map's sum is from the rise that it should equal, as a share of that rise."""
    blanks = blank(clf, pixels, baseline)
    start = clf.logits(blanks[:1] if (blanks == blanks[0]).all() else blanks)
    rise = target_logit(logits - start, targets)
    return (maps.sum(dim=(1, 2)) - rise).abs() / rise.abs().clamp_min(1e-6)
