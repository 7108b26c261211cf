"""Tests of a map: does hiding what it marks matter, and does it depend on the model at all?"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.nn.utils.parametrize import is_parametrized

from glassnet.attribution.perturbation import blank
from glassnet.core.errors import Unsupported
from glassnet.core.randomness import generator
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.targets import target_logit


def random_maps(size: tuple[int, int], keys: Sequence[str], seed: int) -> Tensor:
    """Smooth blobs. Scattered pixels would be no fair control: hiding those upsets a network as noise does."""
    cells = np.stack([generator(seed, "random map", key).random((1, 7, 7), dtype="f") for key in keys])
    return interpolate(torch.from_numpy(cells), size, mode="bicubic")[:, 0]


def ranks(maps: Tensor, ties: Tensor) -> Tensor:
    """For each pixel, the share of the image that is hotter. `ties` orders the pixels of equal heat."""
    order = ties.flatten(1).argsort(descending=True, stable=True)
    order = order.gather(1, maps.flatten(1).gather(1, order).argsort(descending=True, stable=True))
    return (order.argsort() / order.shape[1]).view(maps.shape)


def curve(
    clf: Classifier, pixels: Tensor, targets: Tensor, ranked: Tensor, shares: Sequence[float], *, inserting: bool
) -> np.ndarray:
    """N x shares: the target's probability with the hottest share of each image blurred out, or with all else
    blurred out (Petsiuk et al., 2018)."""
    blurred = blank(clf, pixels, "blur")
    edits = (torch.where(((ranked < share) == inserting)[:, None], pixels, blurred) for share in shares)
    return torch.stack([target_logit(clf.probabilities(clf.logits(x).double()), targets) for x in edits], dim=1).numpy()


def randomised(clf: Classifier, seed: int) -> Classifier:
    """The model with the weights of its later half shuffled within each layer (after Adebayo et al., 2018).

    The earlier half stays, since a method that only redraws the image's edges would change with those.
    """
    module = clf.module()
    order = {name: turn for turn, name in enumerate(clf.layers)}
    owners = sorted((order[name], owner) for name, owner in module.named_modules() if name in order)
    layers = [found for _, owner in owners if (found := _weights(owner))] or [
        [w] for w in _weights(module, recurse=True)
    ]
    if not layers:
        raise Unsupported("This model shows no weights to randomise. Pass the nn.Module itself.")
    for turn, weights in enumerate(layers[len(layers) // 2 :]):
        for weight in weights:
            shuffle = torch.from_numpy(generator(seed, "randomised", turn).permutation(weight.numel()))
            weight.data = weight.data.flatten()[shuffle].view(weight.shape)
    return clf.with_module(module)


def _weights(module: nn.Module, *, recurse: bool = False) -> list[nn.Parameter]:
    """Those that mix their inputs: no bias, and no scale of a normalisation."""
    found = dict(module.named_parameters(recurse=recurse))
    if is_parametrized(module) and not recurse:  # as by weight_norm, which keeps them in a child
        found |= module.get_submodule("parametrizations").named_parameters()
    return [p for name, p in found.items() if p.ndim > 1 and "weight" in name]


def similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Spearman's rank correlation of each pair of maps; 0 if one of them is flat."""
    a, b = (rankdata(maps.reshape(len(maps), -1), axis=1) - (maps[0].size + 1) / 2 for maps in (first, second))
    return (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1)).clip(min=1e-9)
