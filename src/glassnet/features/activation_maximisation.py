"""`gn.visualize`"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import isfinite
from numbers import Integral
from typing import Any

import numpy as np
import torch

from glassnet.core.errors import InputError, choose
from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.data import Data
from glassnet.data.images.store import chunks
from glassnet.features.ascent import Ascent
from glassnet.features.canvases import CANVASES
from glassnet.features.crops import read_photos, strongest_crops
from glassnet.features.objectives import Objective
from glassnet.features.result import Visualization
from glassnet.features.transforms import Transforms
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.layers import OUTPUT
from glassnet.models.classifier.stages import stages
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier

MOST, MOST_STEPS = 4096, 100_000
OF_A_LAYER, ON_A_TOUR = 8, 4  # channels, where none are named


def visualize(
    clf: Classifier | Stack,
    *,
    layer: str | None = None,
    channels: int | Iterable[int] | None = None,
    neuron: bool = False,
    target: Any = None,
    objectives: Objective | Iterable[Objective] | None = None,
    parameterisation: str = "fourier",
    transforms: Transforms | str = "all",
    steps: int = 128,
    l1: float = 0.0,
    tv: float = 0.0,
    data: Data | None = None,
    seed: int = 0,
) -> Visualization:
    """The image that most excites each of a layer's `channels` (with `neuron`, its middle unit alone), each
    `target` class, or each of the `objectives`. With none of these, a tour from the first layer to the classes.

    It returns `.images` (N x C x H x W), `.names`, `.activations`, `.probabilities`, `.dead` and `.crops`.

    Examples:
        >>> len(gn.visualize(clf, layer="relu2", channels=[0, 1], steps=2).images)
        2
    """
    clf = as_classifier(clf)
    if not (isinstance(steps, Integral) and 1 <= steps <= MOST_STEPS):
        raise InputError(f"steps is {steps!r}. Give a whole number from 1 to {MOST_STEPS:,}.")
    if not all(isfinite(weight) and weight >= 0 for weight in (l1, tv)):
        raise InputError(f"The penalties are l1 = {l1} and tv = {tv}. Give numbers from 0 up, such as 0.1.")
    views = Transforms.named(transforms) if isinstance(transforms, str) else transforms
    ascent = Ascent(choose(CANVASES, parameterisation, "parameterisation"), views, steps, l1, tv, seed)
    clf.require_gradients()
    goals = [goal.settled(clf) for goal in _wanted(clf, layer, channels, neuron, target, objectives, seed)]
    photos = None if data is None else read_photos(data, clf, seed)
    images, alive = torch.empty(len(goals), clf.frame.channels, *clf.frame.size), np.empty(len(goals), dtype=bool)
    activations, probabilities = np.empty(len(goals)), np.full(len(goals), np.nan)
    for rows in track(_batches(goals, clf.batch_size), "Visualising"):
        found, alive[rows] = ascent.climb(clf, [goals[row] for row in rows])
        images[rows] = (found * 255).round() / 255 * torch.from_numpy(alive[rows])[:, None, None, None]
        outputs = clf.outputs(images[rows], goals[rows[0]].layers)
        for turn, row in enumerate(rows):
            activations[row], first = goals[row].of(outputs)[turn], goals[row].terms[0]
            if first.layer == OUTPUT:
                probabilities[row] = clf.probabilities(outputs[OUTPUT][turn].flatten())[int(first.channel)]
    return Visualization(
        images=images.numpy(),
        names=tuple(goal.name(clf) for goal in goals),
        layers=tuple("classes" if goal.layers[0] == OUTPUT else goal.layers[0] for goal in goals),
        activations=activations,
        probabilities=probabilities,
        dead=~alive,
        crops=None if photos is None else strongest_crops(clf, goals, photos),
        inputs=() if photos is None else tuple(photos.data.path(row) for row in range(len(photos))),
    )


def _wanted(
    clf: Classifier, layer: str | None, channels: Any, neuron: bool, target: Any, objectives: Any, seed: int
) -> list[Objective]:
    def unit(name: str, channel: int) -> Objective:
        height, width = clf.layer(name).grid
        return Objective.neuron(name, channel, height // 2, width // 2) if neuron else Objective.channel(name, channel)

    def some(count: int, among: int, key: str) -> list[int]:
        return sorted(generator(seed, "units", key).permutation(among)[:count].tolist())

    if layer is None and channels is not None:
        raise InputError("Channels belong to a layer. Name it with --layer; `glassnet summary MODEL` lists them all.")
    if layer is None and target is None and objectives is None:
        tour = [unit(x.name, c) for x in stages(clf.layers) for c in some(ON_A_TOUR, x.channels, x.name)]
        return tour + [Objective.logit(c) for c in some(ON_A_TOUR, len(clf.classes), OUTPUT)]
    goals = [Objective.logit(c) for c in _listed(target)] + _listed(objectives)
    if layer is not None:
        picked = some(OF_A_LAYER, clf.layer(layer).channels, layer) if channels is None else _listed(channels)
        goals = [unit(layer, channel) for channel in picked] + goals
    if not 1 <= len(goals) <= MOST:
        raise InputError(f"{len(goals):,} pictures were asked for. Ask for 1 to {MOST:,} at a time.")
    return goals


def _listed(given: Any) -> list[Any]:
    given = given.tolist() if isinstance(given, np.ndarray | torch.Tensor) else given
    return (
        [] if given is None else list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    )


def _batches(goals: Sequence[Objective], size: int) -> list[np.ndarray]:
    """A batch shares its layers, so that the pass can stop there."""
    runs = groupby(range(len(goals)), key=lambda row: goals[row].layers)
    return [part for _, rows in runs for part in chunks(np.array(list(rows)), size)]
