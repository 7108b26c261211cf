"""Image classification: from scratch, or on top of a pretrained timm model."""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from glassnet.attacks.attacking import check_budget
from glassnet.classifier import Classifier
from glassnet.classifier.devices import pick_device
from glassnet.data import Data, Decoded, read_data
from glassnet.data.decoded import announce_skipped
from glassnet.randomness import seeded
from glassnet.tasks.evaluating import evaluate
from glassnet.tasks.hardening import Hardening
from glassnet.tasks.image_starts import start_from_scratch, start_from_timm
from glassnet.tasks.splitting import seen_and_scored, set_aside
from glassnet.tasks.trained import Trained
from glassnet.training import Examples, fit, optimizers
from glassnet.training.reordering import pooled_first
from glassnet.training.scores import accuracy

IMAGES_SEEN = 110_000  # from scratch, the default number of epochs shows the network about this many


def train(
    data: Data,
    *,
    net: str = "cnn",
    target: str | None = None,
    test: Data | None = None,
    epochs: int | None = None,
    size: int | tuple[int, int] | None = None,
    learning_rate: float | None = None,
    augment: bool | None = None,
    adversarial: float = 0.0,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[Classifier], None] | None = None,
) -> Trained:
    """Train on `train`, choose the best epoch on `val` or on a tenth set aside, then score `test`.

    By default images are moved and relit a little; `augment=True` adds the audit's corruptions, and False leaves
    them as they are. With `adversarial`, each is then attacked within that budget.
    """
    check_budget(adversarial)
    device, pretrained = pick_device(device), str(net).startswith("timm:")
    seen, held_out = seen_and_scored(
        read_data(data, target=target), None if test is None else read_data(test, target=target)
    )
    with torch.inference_mode(False), seeded(seed):
        start = start_from_timm(net, seen, size) if pretrained else start_from_scratch(net, seen, size)
        images = Decoded.of(seen, start.preprocess.frame)
        announce_skipped(images.data.skipped)
        images.data.require_two_classes()
        training, validation = set_aside(images.data, seed)
        if pretrained:
            start.fit_head(images[training[images.data[training].shuffled_rows(seed)]], device)
        module: nn.Module = start.module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        make_optimizers = optimizers.fine_tuning if pretrained else optimizers.from_scratch
        default_epochs = 3 if pretrained else min(max(ceil(IMAGES_SEEN / len(training)), 5), 60)
        network = module if pretrained else pooled_first(module)
        hardening = Hardening(module, start.preprocess, augment, adversarial)
        history = fit(
            module,
            examples(images, training),
            hardening.validating(examples(images, validation)) if len(validation) else None,
            loss=partial(F.cross_entropy, label_smoothing=0 if pretrained else 0.1),
            metrics={"accuracy": accuracy},
            optimizers=make_optimizers(module) if learning_rate is None else make_optimizers(module, learning_rate),
            epochs=default_epochs if epochs is None else epochs,
            batch_size=16 if pretrained else 64,
            seed=seed,
            forward=lambda pixels: network(start.preprocess(pixels)),
            perturb=hardening.perturb,
            on_best=(lambda: on_best(start.classifier(device))) if on_best else None,
            fine_tune=pretrained,
        )
    clf = start.classifier(device)
    return Trained(clf, history, evaluate(clf, held_out) if len(held_out) and not history.interrupted else None)


def examples(images: Decoded, rows: np.ndarray) -> Examples:
    labels = torch.from_numpy(images.data.labels)
    return Examples(len(rows), lambda picked: (images.pixels(rows[picked]), labels[rows[picked]]))
