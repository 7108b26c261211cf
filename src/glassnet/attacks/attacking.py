"""`gn.attack`, and the table of attacks."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.attacks.pgd import grid_bounds, on_grid, pgd
from glassnet.classifier import Classifier
from glassnet.data import Decoded
from glassnet.data.inputs import Images, input_names
from glassnet.errors import InputError, choose
from glassnet.randomness import generator
from glassnet.results import Attack

ATTACKS: dict[str, Callable[..., Tensor]] = {"pgd": pgd}


def attack(
    clf: Classifier,
    images: Images,
    labels: Any = None,
    *,
    method: str = "pgd",
    epsilon: float = 4 / 255,
    steps: int = 10,
    seed: int = 0,
) -> Attack:
    """Try to make the model wrong about each image, moving no pixel by more than `epsilon` (of 0..1).

    Without `labels`, the model's own answers stand for them.
    """
    search = choose(ATTACKS, method, "attack")
    check_budget(epsilon, steps)
    clf.require_gradients()
    sources = clf.list_images(images)
    given = None if labels is None else clf.class_index.resolve_all(labels, len(sources))
    originals, results = (np.empty((len(sources), clf.frame.channels, *clf.frame.size), np.float32) for _ in range(2))
    before, after = (np.empty(len(sources), dtype=np.int64) for _ in range(2))
    for rows, pixels in clf.batches(sources, "Attacking"):
        originals[rows] = results[rows] = pixels
        before[rows] = after[rows] = clf.logits(pixels).argmax(1)
        right = np.arange(len(sources))[rows][before[rows] == (before if given is None else given)[rows]]
        if len(right) == 0 or epsilon == 0:
            continue
        with clf.differentiating():
            clean, truth = (torch.from_numpy(array[right]).to(clf.device) for array in (originals, before))
            draws = [generator(seed, method, image.tobytes()) for image in originals[right]]
            found = search(clf.forward, clean, truth, epsilon=epsilon, steps=steps, draws=draws)
        # No attack is trusted: round to 8 bits, hold it to the budget, and ask the model again.
        found = on_grid(found).clamp(*grid_bounds(clean, epsilon)).cpu()
        after[right] = clf.logits(found).argmax(1)
        fooled = after[right] != before[right]
        results[right[fooled]] = found[fooled]
    truths = before if given is None else given
    return Attack(results, originals, truths, before, after, method, epsilon, input_names(sources), clf.classes)


def attack_all(clf: Classifier, images: Decoded, folder: Path | None, **options: Any) -> Attack:
    """Attack a data set of any size. The images go to `folder` as they are made, and are not kept."""
    parts = []
    for rows, pixels in images.batches(8 * clf.batch_size, "Attacking"):
        part = attack(clf, pixels, images.data.labels[rows], **options)
        part = replace(part, inputs=tuple(images.data.path(row) for row in rows))
        if folder is not None:
            part.save(folder, first=int(rows[0]))
        parts.append(replace(part, images=part.images[:0].copy(), originals=part.images[:0].copy()))
    return replace(
        parts[0],
        labels=images.data.labels,
        before=np.concatenate([part.before for part in parts]),
        after=np.concatenate([part.after for part in parts]),
        inputs=tuple(name for part in parts for name in part.inputs),
    )


def check_budget(epsilon: float, steps: int) -> None:
    if epsilon >= 1:
        raise InputError(
            f"epsilon is {epsilon:g}, but pixels run from 0 to 1. For {epsilon:g} grey levels write {epsilon:g}/255."
        )
    if epsilon != 0 and not epsilon * 255 > 1 - 1e-4:
        raise InputError(
            f"epsilon is {epsilon:g}, less than one grey level, so no 8-bit image could change. Use 1/255 or more."
        )
    if steps < 1:
        raise InputError(f"An attack cannot take {steps} steps. Give 1 or more.")
