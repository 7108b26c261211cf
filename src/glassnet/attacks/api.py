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
from torch import Tensor

from glassnet.attacks.apgd import apgd
from glassnet.attacks.fgsm import fgsm
from glassnet.attacks.pgd import pgd
from glassnet.attacks.result import Attack
from glassnet.attacks.search import Search
from glassnet.attacks.square import square
from glassnet.core.errors import InputError, choose
from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.data import ImageStore
from glassnet.data.images.folders import image_files
from glassnet.data.images.framed import has_note
from glassnet.data.images.inputs import Images, input_names
from glassnet.data.images.photos import Source
from glassnet.data.images.store import chunks
from glassnet.models.classifier import Classifier
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier

EPSILONS = {"linf": 4 / 255, "l2": 0.5}  # the defaults
SEARCH_DRAWS, VERDICT_DRAWS = 8, 64  # over which a random model's logits are averaged


@dataclass(frozen=True)
class Method:
    run: Callable[..., None]  # (search, steps=its default)
    gradients: bool = True
    shares_steps: bool = True  # under `auto`, it takes the steps that are given


# `auto` runs them in this order, each on the images that still stand.
ATTACKS = {
    "fgsm": Method(fgsm, shares_steps=False),
    "pgd": Method(pgd),
    "apgd": Method(apgd),
    "square": Method(square, gradients=False, shares_steps=False),
}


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
    """Look for adversarial examples: try to make the model wrong about each image, or say `target`.

    Args:
        labels: The truth. Without them, the model's own answers stand for it.
        epsilon: The largest change, of pixels in 0..1, in the `norm`.

    It returns `.images`, `.fooled`, `.by`, `.already_wrong`, `.robust_accuracy` and `.masked_gradients`.

    Examples:
        >>> gn.attack(clf, images, labels, method="pgd", epsilon=0.5).robust_accuracy
        0.0
    """
    clf = as_classifier(clf)
    clf.require_classes("An attack")
    epsilon, plan = check_budget(epsilon, norm, steps), _plan(clf, method, steps)
    sources = clf.list_images(images)
    given, targets = (None if c is None else clf.class_index.resolve_all(c, len(sources)) for c in (labels, target))
    originals, results = (np.empty((len(sources), clf.frame.channels, *clf.frame.size), np.float32) for _ in range(2))
    before, after = (np.empty(len(sources), dtype=np.int64) for _ in range(2))
    by = np.full(len(sources), "", dtype=object)
    for rows, pixels in clf.batches(sources, "Attacking"):
        originals[rows] = results[rows] = pixels
        before[rows] = after[rows] = _usual_answers(clf, pixels)
        wanted = before[rows] == (before if given is None else given)[rows]
        tried = np.arange(len(sources))[rows][wanted if targets is None else wanted & (before != targets)[rows]]
        if len(tried) == 0 or epsilon == 0:
            continue
        with clf.differentiating() if clf.has_gradients else nullcontext():
            clean, truth = (torch.from_numpy(array[tried]).to(clf.device) for array in (originals, before))
            goals = None if targets is None else torch.from_numpy(targets[tried]).to(clf.device)
            draws = [generator(seed, "attack", image.tobytes()) for image in originals[tried]]
            rough = partial(clf.forward, rough=True) if clf.has_gradients and clf.searches_roughly else None
            search = Search(
                _searched(clf),
                clean,
                truth,
                goals,
                epsilon,
                norm,
                draws,
                rough,
                _editable(clf, [sources[row] for row in tried]),
            )
            for name, options in plan.items():
                if len(standing := search.standing):
                    ATTACKS[name].run(search, *options)
                    by[tried[standing[search.fallen[standing]].cpu().numpy()]] = name
        if not (fallen := search.fallen.cpu().numpy()).any():
            continue
        # The model is asked once more, as it will be about the saved file.
        tried, said = tried[fallen], _usual_answers(clf, found := search.found.cpu()[fallen])
        won = said != before[tried] if targets is None else said == targets[tried]
        results[tried[won]], after[tried[won]] = found.numpy()[won], said[won]
        by[tried[~won]] = ""
    labels = before if given is None else given
    for kept in (results, originals):
        clf.framed(torch.from_numpy(kept))
    return Attack(
        images=results,
        originals=originals,
        labels=labels,
        rates=np.stack([_rates(clf, kept, labels) for kept in (originals, results)], 1) if clf.is_random else None,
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


def _usual_answers(clf: Classifier, pixels: Tensor) -> np.ndarray:
    """A random model is fooled only if its mean answer is. One lucky draw is no win."""
    logits = clf.repeated(pixels, VERDICT_DRAWS, purpose="verdict").mean(1) if clf.is_random else clf.logits(pixels)
    return logits.argmax(1).numpy()


def _rates(clf: Classifier, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How often a random model is right about each image, in draws that chose nothing."""
    said = clf.repeated(torch.from_numpy(pixels), VERDICT_DRAWS, purpose="rates").argmax(2).numpy()
    return (said == labels[:, None]).mean(1)


def _searched(clf: Classifier) -> Callable[[Tensor], Tensor]:
    """The model on its device; for a random one, its expectation (Athalye et al., 2018)."""
    if not clf.is_random:
        return clf.forward if clf.has_gradients else lambda batch: clf.logits(batch).to(clf.device)
    if clf.has_gradients:
        return lambda batch: torch.stack([clf.forward(batch) for _ in range(SEARCH_DRAWS)]).mean(0)
    return lambda batch: clf.repeated(batch, SEARCH_DRAWS, purpose="search").mean(1).to(clf.device)


def _editable(clf: Classifier, sources: list[Source]) -> Tensor | None:
    """Whoever sends a photo cannot change the bars that the model's own preprocessing puts round it."""
    if not clf.frame.pads:
        return None
    covered = np.stack([clf.frame.covered(clf.frame.open(source)) for source in sources])
    return torch.from_numpy(covered)[:, None].to(clf.device)


def attack_rows(clf: Classifier, images: ImageStore, rows: np.ndarray, **options: Any) -> Attack:
    """Some of a data set's images. Where the frame pads, only the photos themselves show how much."""
    photos = [clf.frame.open(each) for each in images.data.sources[rows]] if clf.frame.pads else None
    return attack(clf, photos or clf.framed(images.pixels(rows)), images.data.labels[rows], **options)


def _plan(clf: Classifier, method: str, steps: int | None) -> dict[str, tuple[int, ...]]:
    """The attacks to run, with their steps where those are given."""
    choose({"auto": None, **ATTACKS}, method, "attack")
    given = () if steps is None else (steps,)
    if method == "auto":
        usable = {name: row for name, row in ATTACKS.items() if clf.has_gradients or not row.gradients}
        return {name: given if row.shares_steps else () for name, row in usable.items()}
    if ATTACKS[method].gradients:
        clf.require_gradients()
    return {method: given}


def attack_all(clf: Classifier, images: ImageStore, folder: Path | None, **options: Any) -> Attack:
    """Attack a data set of any size. The images go to `folder` as they are made, and are not kept."""
    parts, earlier = [], {} if folder is None else _earlier_results(folder)
    for rows in track(chunks(np.arange(len(images)), 8 * clf.batch_size), "Attacking"):
        part = attack_rows(clf, images, rows, **options)
        part = replace(part, inputs=tuple(images.data.path(row) for row in rows))
        if folder is not None:
            part.save(folder, first=int(rows[0]))
        parts.append(replace(part, images=part.images[:0].copy(), originals=part.images[:0].copy()))
    for path, inode in earlier.items():
        if path.stat().st_ino == inode:  # not written again
            path.unlink()
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("labels", "targets", "before", "after", "by", "rates")
        if getattr(parts[0], name) is not None
    }
    return replace(parts[0], **joined, inputs=tuple(name for part in parts for name in part.inputs))


def _earlier_results(folder: Path) -> dict[Path, int]:
    """The images of an earlier attack, which this one replaces. Any other image there would be scored among ours."""
    files = image_files(folder) if folder.is_dir() else []
    if foreign := next((file for file in files if not has_note(file)), None):
        raise InputError(f"'{folder}' holds images that no attack wrote, such as '{foreign}'. Choose another --out.")
    return {file: file.stat().st_ino for file in files}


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
