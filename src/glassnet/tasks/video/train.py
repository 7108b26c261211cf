"""Training on class folders of clips."""

from collections.abc import Callable
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.randomness import seeded
from glassnet.data import Dataset
from glassnet.data.holdout import hold_out, repeated_rows
from glassnet.models.classifier.devices import pick_device
from glassnet.models.training import Examples, fit
from glassnet.models.training.head import fit_head
from glassnet.models.training.history import History
from glassnet.models.training.scores import accuracy, every_tenth
from glassnet.models.training.temperature import FEWEST_CALIBRATING, calibrate
from glassnet.tasks.backbone import DEFAULT, Backbone
from glassnet.tasks.result import TrainingRun
from glassnet.tasks.splits import seen_and_scored, set_aside
from glassnet.tasks.video.clips import read_clip_folders
from glassnet.tasks.video.model import MOMENTS, VideoModel, watch
from glassnet.tasks.video.motion import MEASURES

WIDTH = 128
STEPS, BATCH = 800, 16  # by default about this many steps, of this many clips
VALIDATED_FROM = 200  # clips; fewer are all needed for learning, and the last weights are kept


def train(
    data: Any,
    *,
    net: str = DEFAULT,
    test: Any = None,
    size: int | tuple[int, int] = 128,
    epochs: int | None = None,
    learning_rate: float = 0.003,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[VideoModel], None] | None = None,
) -> TrainingRun:
    """Learn each clip's class. Clips are never mirrored or reversed: direction may be what tells classes apart."""
    seen, held = seen_and_scored(read_clip_folders(Path(data)), None if test is None else read_clip_folders(Path(test)))
    with seeded(seed):
        backbone = Backbone.download(net, size)
    backbone.module.to(pick_device(device))
    clips, features = watch(backbone, seen)
    clips.require_two_classes()
    model, history = _fit(backbone, clips, features, epochs, learning_rate, seed, on_best)
    return TrainingRun(model, history, model.score(held) if len(held) and not history.interrupted else None)


def _fit(
    backbone: Backbone,
    clips: Dataset,
    features: Tensor,
    epochs: int | None,
    learning_rate: float,
    seed: int,
    on_best: Callable | None,
) -> tuple[VideoModel, History]:
    labels, channels = torch.from_numpy(clips.labels), features.shape[2] - MEASURES
    with seeded(seed):
        model = VideoModel(backbone, clips.classes, channels=channels, width=WIDTH)
    validated = len(clips) >= VALIDATED_FROM
    draw = partial(hold_out, clips.labels, seed=seed, groups=repeated_rows(features.numpy().round(2)))
    training, validation = set_aside(clips.splits == "val", lambda share: draw(share) & validated)
    with torch.enable_grad():
        fit_head(
            model.single, features[training, :, :channels].flatten(0, 1), labels[training].repeat_interleave(MOMENTS)
        )
    model.module.to(model.device)

    def examples(rows: np.ndarray) -> Examples:
        return Examples(len(rows), lambda picked: (features[rows[picked]], labels[rows[picked]]))

    def thinned(frames: Tensor, _: Tensor) -> Tensor:
        """A quarter of each clip's frames are dropped at random, which also varies its pace."""
        kept = torch.rand(frames.shape[:2], device=frames.device).argsort(1)[:, : MOMENTS * 3 // 4].sort(1).values
        return frames.take_along_dim(kept[..., None], 1)

    epochs = epochs or int(np.clip(ceil(STEPS * BATCH / len(training)), 10, 200))
    history = fit(
        model.net,
        examples(training),
        examples(validation) if len(validation) else None,
        loss=partial(F.cross_entropy, label_smoothing=0.1),
        metrics={"accuracy": accuracy},
        optimizers=[torch.optim.AdamW(model.net.parameters(), learning_rate, weight_decay=0.1)],
        epochs=epochs,
        batch_size=BATCH,
        seed=seed,
        perturb=thinned,
        clip=1.0,
        on_best=(lambda: on_best(model)) if on_best and validated else None,
        on_epoch=every_tenth(epochs),
    )
    if len(validation) >= FEWEST_CALIBRATING:
        calibrate(model.net.output, model.logits(features[validation]).numpy(), clips.labels[validation])
    return model, history
