"""A class's concepts: non-negative factors of a late layer, each scored by removing it.

After CRAFT (Fel et al., 2023). The factors are of the layer's output at each place, not of separate crops, so that
finding them costs one pass an image.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from glassnet.core.randomness import generator
from glassnet.models.classifier import Classifier

FACTORS = 6


@dataclass(frozen=True, eq=False)
class Concepts:
    """Each array has a row for each image."""

    presence: np.ndarray  # N x factors x h x w
    scores: np.ndarray  # N: the class's logit less the mean logit
    drops: np.ndarray  # N x factors: the score lost without each
    controls: np.ndarray  # N x factors: lost when as much is taken, at the same places, from other channels


def find_concepts(
    clf: Classifier, pixels: Tensor, target: int, *, layer: str, fitting: np.ndarray, seed: int
) -> Concepts:
    """The factors are fitted to the images of `fitting`, and measured in all."""
    maps = clf.activations(pixels, layer)  # N x C x h x w
    bases, presence = _factorised(maps, fitting, seed)
    others = bases[:, generator(seed, "concepts").permutation(bases.shape[1])]
    scores = []
    for image, own, present in zip(pixels, maps, presence, strict=True):
        taken = torch.cat([b[:, :, None, None] * present[:, None] for b in (bases, others)])
        edits = torch.cat([own[None], own - torch.minimum(taken, own.relu())])  # no unit is taken below zero
        logits = clf.logits_from(image, layer, edits)
        scores.append(logits[:, target] - logits.mean(dim=1))
    whole, without, control = torch.stack(scores).double().split([1, len(bases), len(bases)], dim=1)
    return Concepts(presence.numpy(), whole[:, 0].numpy(), (whole - without).numpy(), (whole - control).numpy())


def _factorised(maps: Tensor, fitting: np.ndarray, seed: int) -> tuple[Tensor, Tensor]:
    """factors x C and N x factors x h x w, whose product is near the maps' positive part."""
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    places = maps.relu().permute(0, 2, 3, 1).double().numpy()
    known = places[fitting].reshape(-1, maps.shape[1])
    known = known[generator(seed, "places").permutation(len(known))[:2000]]
    count = min(FACTORS, *known.shape)
    if not known.any():
        return torch.zeros(count, maps.shape[1]), torch.zeros(len(maps), count, *maps.shape[2:])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near is enough: removal is the test
        factors = NMF(count, init="nndsvd", max_iter=100, tol=1e-3, random_state=0).fit(known)
        presence = factors.transform(places.reshape(-1, maps.shape[1])).reshape(*places.shape[:3], count)
    return torch.from_numpy(factors.components_).float(), torch.from_numpy(presence).float().permute(0, 3, 1, 2)
