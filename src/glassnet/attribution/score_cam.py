import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from glassnet.attribution.cams import evidence
from glassnet.attribution.perturbation import masked_scores
from glassnet.models.classifier import Classifier


def score_cam(clf: Classifier, pixels: Tensor, targets: Tensor, *, layer: str, baseline: str = "mean") -> Tensor:
    """Weight each feature map by the score of the image seen through it (Wang et al., 2020)."""

    def weighted(image: Tensor, target: Tensor) -> Tensor:
        features = clf.activations(image, layer)  # 1 x C x h x w

        def masks(channels: np.ndarray) -> Tensor:
            maps = interpolate(
                features[:, channels[0] : channels[-1] + 1], image.shape[2:], mode="bilinear", align_corners=True
            )[0]
            maps = maps - maps.amin(dim=(1, 2), keepdim=True)
            return maps / maps.amax(dim=(1, 2), keepdim=True).clamp_min(1e-8)

        return (
            masked_scores(clf, image, target, masks, features.shape[1], baseline).softmax(1)[..., None, None] * features
        )

    return evidence(torch.cat(list(map(weighted, pixels.split(1), targets.split(1)))), pixels)
