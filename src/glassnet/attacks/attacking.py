"""`gn.attack`, and the table of attacks."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import torch

from glassnet.attacks.apgd import apgd
from glassnet.attacks.fgsm import fgsm
from glassnet.attacks.pgd import pgd
from glassnet.attacks.search import Search
from glassnet.attacks.square import square
from glassnet.classifier import Classifier
from glassnet.data import Decoded
from glassnet.data.inputs import Images, input_names
from glassnet.errors import InputError, choose
from glassnet.layers import Stack
from glassnet.loading import as_classifier
from glassnet.randomness import generator
from glassnet.results import Attack

EPSILONS = {"linf": 4 / 255, "l2": 0.5}  # the defaults


@dataclass(frozen=True)
class Method:
    run: Callable[..., None]  # (search, steps=its default)
    gradients: bool = True


# `auto` runs them in this order, each on the images that still stand.
ATTACKS = {"fgsm": Method(fgsm), "pgd": Method(pgd), "apgd": Method(apgd), "square": Method(square, gradients=False)}


def attack(
    clf: Classifier | Stack,
    images: Images,
    labels: Any = None,
    *,
    method: str = "auto",
    epsilon: float | None = None,
    norm: str = "linf",
    target: Any = None,
    steps: int | None = None,
    seed: int = 0,
) -> Attack:
    """Try to make the model wrong about each image, or say `target`, with a change of at most `epsilon` (of 0..1).

    Without `labels`, the model's own answers stand for them.
    """
    clf = as_classifier(clf)
    epsilon, plan = check_budget(epsilon, norm, steps), _plan(clf, method, steps)
    sources = clf.list_images(images)
    given, targets = (None if c is None else clf.class_index.resolve_all(c, len(sources)) for c in (labels, target))
    originals, results = (np.empty((len(sources), clf.frame.channels, *clf.frame.size), np.float32) for _ in range(2))
    before, after = (np.empty(len(sources), dtype=np.int64) for _ in range(2))
    by = np.full(len(sources), "", dtype=object)
    for rows, pixels in clf.batches(sources, "Attacking"):
        originals[rows] = results[rows] = pixels
        before[rows] = after[rows] = clf.logits(pixels).argmax(1)
        wanted = before[rows] == (before if given is None else given)[rows]
        tried = np.arange(len(sources))[rows][wanted if targets is None else wanted & (before != targets)[rows]]
        if len(tried) == 0 or epsilon == 0:
            continue
        with clf.differentiating() if clf.has_gradients else nullcontext():
            clean, truth = (torch.from_numpy(array[tried]).to(clf.device) for array in (originals, before))
            goals = None if targets is None else torch.from_numpy(targets[tried]).to(clf.device)
            draws = [generator(seed, "attack", image.tobytes()) for image in originals[tried]]
            model = clf.forward if clf.has_gradients else lambda batch: clf.logits(batch).to(clf.device)
            rough = partial(clf.forward, rough=True) if clf.has_gradients and clf.searches_roughly else None
            search = Search(model, clean, truth, goals, epsilon, norm, draws, rough)
            for name, options in plan.items():
                if len(standing := search.standing):
                    ATTACKS[name].run(search, *options)
                    by[tried[standing[search.fallen[standing]].cpu().numpy()]] = name
        # The model is asked once more, as it will be about the saved file.
        said = clf.logits(search.found.cpu()).argmax(1).numpy()
        won = (said != before[tried] if targets is None else said == targets[tried]) & (by[tried] != "")
        results[tried[won]], after[tried[won]] = search.found.cpu().numpy()[won], said[won]
        by[tried[~won]] = ""
    return Attack(
        images=results,
        originals=originals,
        labels=before if given is None else given,
        targets=targets,
        before=before,
        after=after,
        by=by,
        method=method,
        epsilon=epsilon,
        norm=norm,
        blind=not clf.has_gradients,
        inputs=input_names(sources),
        classes=clf.classes,
    )


def _plan(clf: Classifier, method: str, steps: int | None) -> dict[str, tuple[int, ...]]:
    """The attacks to run, with their steps where those are given. Under `auto` they are gradient steps."""
    choose({"auto": None, **ATTACKS}, method, "attack")
    given = () if steps is None else (steps,)
    if method == "auto":
        usable = {name: row for name, row in ATTACKS.items() if clf.has_gradients or not row.gradients}
        return {name: given if row.gradients else () for name, row in usable.items()}
    if ATTACKS[method].gradients:
        clf.require_gradients()
    return {method: given}


def attack_all(clf: Classifier, images: Decoded, folder: Path | None, **options: Any) -> Attack:
    """Attack a data set of any size. The images go to `folder` as they are made, and are not kept."""
    parts = []
    for rows, pixels in images.batches(8 * clf.batch_size, "Attacking"):
        part = attack(clf, pixels, images.data.labels[rows], **options)
        part = replace(part, inputs=tuple(images.data.path(row) for row in rows))
        if folder is not None:
            part.save(folder, first=int(rows[0]))
        parts.append(replace(part, images=part.images[:0].copy(), originals=part.images[:0].copy()))
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("labels", "targets", "before", "after", "by")
        if getattr(parts[0], name) is not None
    }
    return replace(parts[0], **joined, inputs=tuple(name for part in parts for name in part.inputs))


def check_budget(epsilon: float | None, norm: str = "linf", steps: int | None = None) -> float:
    """The budget, or the norm's default."""
    usual = choose(EPSILONS, norm, "norm")
    epsilon = usual if epsilon is None else epsilon
    if epsilon >= 1 and norm == "linf":
        raise InputError(
            f"epsilon is {epsilon:g}, but pixels run from 0 to 1. For {epsilon:g} grey levels write {epsilon:g}/255."
        )
    if epsilon != 0 and not (epsilon * 255 > 1 - 1e-4 and isfinite(epsilon)):
        raise InputError(
            f"epsilon is {epsilon:g}, less than one grey level, so no 8-bit image could change. Use 1/255 or more."
        )
    if steps is not None and steps < 1:
        raise InputError(f"An attack cannot take {steps} steps. Give 1 or more.")
    return epsilon
