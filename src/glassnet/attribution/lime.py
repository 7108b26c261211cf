import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.perturbation import masked_scores
from glassnet.core.randomness import generator
from glassnet.models.classifier import Classifier

KERNEL = 0.25  # the cosine distance from the whole image at which a sample's weight has fallen to 0.6


def lime(
    clf: Classifier,
    pixels: Tensor,
    targets: Tensor,
    *,
    samples: int = 500,
    segments: int = 50,
    baseline: str = "mean",
    seed: int = 0,
) -> Tensor:
    """A linear model of the logit, fitted to copies with random segments hidden (Ribeiro et al., 2016)."""
    from sklearn.linear_model import Ridge

    def one(image: Tensor, target: Tensor) -> Tensor:
        parts = segmented(image[0].cpu(), segments)
        kept = torch.from_numpy(generator(seed, "lime").random((samples, int(parts.max()) + 1)) < 0.5)
        scores = masked_scores(clf, image, target, lambda numbers: kept[numbers][:, parts], samples, baseline)[0].cpu()
        nearness = torch.exp(-((1 - kept.double().mean(1).sqrt()) ** 2) / (2 * KERNEL**2))
        fitted = Ridge(alpha=1.0).fit(kept.double().numpy(), scores.double().numpy(), nearness.numpy())
        return torch.from_numpy(fitted.coef_).float()[parts]

    return torch.stack(list(map(one, pixels.split(1), targets.split(1))))


def segmented(image: Tensor, count: int) -> Tensor:
    """H x W: each pixel's segment. There are about `count`, of at least 16 pixels, whatever the image's size."""
    from skimage.segmentation import slic

    side = min(image.shape[1:])
    rgb = image.expand(3, -1, -1).permute(1, 2, 0).double().numpy()
    parts = slic(rgb, max(min(count, image[0].numel() // 16), 4), slic_zero=True, sigma=side / 224, start_label=0)
    return torch.from_numpy(parts.astype(np.int64))
