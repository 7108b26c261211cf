"""Which augmentations suit the data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from glassnet.core.intervals import proportion
from glassnet.core.progress import note
from glassnet.data import ImageStore
from glassnet.data.images.store import chunks
from glassnet.data.kinds import questions
from glassnet.models.classifier import Classifier
from glassnet.models.training.augment import AUGMENTATIONS, move
from glassnet.models.training.history import History
from glassnet.tasks.image.initial_model import Start

TRIED = 256  # images on which an augmentation is doubted
MISTAKES, TOLD, CHANGED = 0.05, 0.4, 0.2  # shares: of the hold-out, of the variance in brightness, of the answers


def with_fitting_augmentation(
    model: Start,
    history: History,
    learned: Callable[[list[str]], tuple[Start, History]],
    images: ImageStore,
    choosing: ImageStore,
    device: torch.device,
) -> tuple[Start, History]:
    """Training is tried again without each augmentation that may change the label, and the hold-out chooses."""
    kinds = list(AUGMENTATIONS)
    for kind, is_doubtful in DOUBTS.items():
        if not history.interrupted and any(
            _errs(clf, held) and is_doubtful(clf, shown, held)
            for clf, shown, held in _as_classes(model.classifier(device), images, choosing)
        ):
            note(f"{kind.capitalize()} the images may change their label. Training again without it.")
            other, again = learned(fewer := [each for each in kinds if each != kind])
            spent = {"seconds": history.seconds + again.seconds, "interrupted": again.interrupted}
            if not again.interrupted and min(again.history["val_loss"]) < min(history.history["val_loss"]):
                model, history, kinds = other, again, fewer
            note(f"Keeping the model {'with' if kind in kinds else 'without'} {kind}.")
            history = replace(history, **spent)  # type: ignore[arg-type]
    return model, history


def _errs(clf: Classifier, choosing: ImageStore) -> bool:
    """A number may be far off, and still on the right side of its median."""
    wrong = clf.score(choosing).argmax(1) != choosing.data.labels
    return bool(clf.question and clf.question.cut) or proportion(wrong).high >= MISTAKES


def _as_classes(clf: Classifier, *stores: ImageStore) -> Iterator[tuple[Any, ...]]:
    if clf.kind == "classes":
        yield clf, *stores
        return
    for question in questions(stores[0].data):
        known = [store[np.isfinite(store.data.truths[:, question.column])] for store in stores]
        if all(map(len, known)):
            yield clf.asked(question), *(replace(store, data=question.of(store.data)) for store in known)


def _brightness_tells(_: Classifier, images: ImageStore, _choosing: ImageStore) -> bool:
    """Whether the classes account for much of how the images' brightness varies."""
    rows = images.data.shuffled_rows(0)[: max(TRIED, 8 * len(images.data.classes))]
    light = np.log(np.concatenate([images.levels(part).mean((1, 2, 3)) for part in chunks(rows, 64)]) + 1)
    labels = np.unique(images.data.labels[rows], return_inverse=True)[1]
    within = light - (np.bincount(labels, light) / np.bincount(labels))[labels]
    return bool(within.var() < (1 - TOLD) * light.var())


def _moving_upsets(clf: Classifier, _: ImageStore, choosing: ImageStore) -> bool:
    """Whether it still changes many answers after training on it, as it must where position is the label."""
    rows = np.resize(choosing.data.shuffled_rows(0), TRIED)
    said = torch.cat([clf.logits(move(choosing.pixels(part))).argmax(1) for part in chunks(rows, 32)])
    return bool(np.mean(said.numpy() != clf.score(choosing).argmax(1)[rows]) >= CHANGED)


DOUBTS = {"relighting": _brightness_tells, "moving": _moving_upsets}
