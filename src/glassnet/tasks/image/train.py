"""Image classification: from scratch, or on top of a pretrained timm model."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from typing import get_args

import numpy as np
import torch
from torch import nn

from glassnet.attacks.api import check_budget
from glassnet.core.errors import InputError, choose
from glassnet.core.progress import note
from glassnet.core.randomness import seeded
from glassnet.data import Data, Dataset, ImageStore, read_data
from glassnet.data.dataset import Kind
from glassnet.data.holdout import hold_out_images
from glassnet.data.images.store import announce_skipped
from glassnet.data.kinds import as_kind
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.devices import pick_device
from glassnet.models.training import Examples, fit, optimizers
from glassnet.models.training.augment import AUGMENTATIONS
from glassnet.models.training.history import History
from glassnet.models.training.layer_order import pooled_first
from glassnet.models.training.scores import accuracy
from glassnet.models.training.temperature import FEWEST_CALIBRATING, calibrate
from glassnet.tasks.image.adversarial_training import AdversarialTraining
from glassnet.tasks.image.augmentation_choice import with_fitting_augmentation
from glassnet.tasks.image.evaluation import evaluate
from glassnet.tasks.image.initial_model import Start, start_from_scratch, start_from_timm
from glassnet.tasks.result import TrainingRun
from glassnet.tasks.splits import seen_and_scored, set_aside

IMAGES_SEEN = 110_000  # from scratch, the default number of epochs shows the network about this many


def train(
    data: Data,
    *,
    net: str = "cnn",
    target: str | None = None,
    outputs: Kind | None = None,
    test: Data | None = None,
    epochs: int | None = None,
    size: int | tuple[int, int] | None = None,
    learning_rate: float | None = None,
    augment: bool | None = None,
    adversarial: float = 0.0,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[Classifier], None] | None = None,
) -> TrainingRun:
    """Train on `train`, choose the best epoch on `val` or on a tenth set aside, then score `test`.

    By default images are moved and relit a little, unless the hold-out does better without. `augment=True` adds the
    audit's corruptions, and False leaves them as they are. With `adversarial`, each is then attacked within that
    budget.
    """
    check_budget(adversarial)
    device, pretrained = pick_device(device), str(net).startswith("timm:")
    found = _of_kind(read_data(data, target=target), outputs)
    if adversarial and found.kind != "classes":
        raise InputError(f"Adversarial training is for classes, and this is {found.kind} data. Leave it out.")
    seen, held_out = seen_and_scored(found, None if test is None else read_data(test, target=target))
    with torch.inference_mode(False), seeded(seed):
        start = start_from_timm(net, seen, size) if pretrained else start_from_scratch(net, seen, size)
        known = np.ma.masked_invalid(seen.truths) if seen.kind == "regression" else None
        scaling = None if known is None else (known.mean(0).filled(0), known.std(0).filled(0).clip(min=1e-12))
        start, by_class = replace(start, kind=seen.kind, scaling=scaling), seen.kind == "classes"
        note(found.describe())
        images = ImageStore.of(seen, start.preprocess.frame)
        announce_skipped(images.data.skipped)
        images.data.require_two_classes()
        training, validation = set_aside(images.data.splits == "val", partial(hold_out_images, images, seed=seed))
        if pretrained:
            start.fit_head(images[training[images.data[training].shuffled_rows(seed)]], device)
        make_optimizers = optimizers.fine_tuning if pretrained else optimizers.from_scratch
        default_epochs = 3 if pretrained else min(max(ceil(IMAGES_SEEN / len(training)), 5), 60)
        calibrated = by_class and len(validation) >= FEWEST_CALIBRATING  # smoothed labels leave it unsure until then

        truths = start.truths(images.data)

        def learned(kinds: list[str], keep: Callable[[Classifier], None] | None) -> tuple[Start, History]:
            ours = replace(start, module=copy.deepcopy(start.module))
            module: nn.Module = ours.module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            network = module if pretrained else pooled_first(module)
            hardening = AdversarialTraining(module, start.preprocess, kinds, bool(augment), adversarial)
            return ours, fit(
                module,
                examples(images, training, truths),
                hardening.validating(examples(images, validation, truths)) if len(validation) else None,
                loss=start.loss(0.1 if calibrated and not pretrained else 0),
                metrics={"accuracy": accuracy} if by_class else {},
                optimizers=make_optimizers(module) if learning_rate is None else make_optimizers(module, learning_rate),
                epochs=default_epochs if epochs is None else epochs,
                batch_size=16 if pretrained else 64,
                seed=seed,
                forward=lambda pixels: network(start.preprocess(pixels)),
                perturb=hardening.perturb,
                on_best=(lambda: keep(ours.classifier(device))) if keep else None,
                fine_tune=pretrained,
            )

        kinds, choosing = [] if augment is False else list(AUGMENTATIONS), images[validation]
        model, history = learned(kinds, on_best)
        if len(validation) and history.history and not history.interrupted and augment is None:
            model, history = with_fitting_augmentation(
                model, history, partial(learned, keep=None), images, choosing, device
            )
        if calibrated and (head := (clf := model.classifier(device)).head):
            calibrate(model.module.get_submodule(head), clf.score(choosing), choosing.data.labels)
    clf = model.classifier(device)
    return TrainingRun(clf, history, evaluate(clf, held_out) if len(held_out) and not history.interrupted else None)


def _of_kind(data: Dataset, outputs: Kind | None) -> Dataset:
    if outputs is None and data.may_be_numbers:
        raise InputError(
            f"The column {data.subject!r} holds every whole number up to {data.classes[-1]}, which may be classes or "
            "counts. Say which: --outputs classes, or --outputs regression."
        )
    return as_kind(data, choose({kind: kind for kind in get_args(Kind)}, outputs or data.kind, "kind of outputs"))


def examples(images: ImageStore, rows: np.ndarray, labels: torch.Tensor) -> Examples:
    return Examples(len(rows), lambda picked: (images.pixels(rows[picked]), labels[rows[picked]]))
