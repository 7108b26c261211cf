"""Training a captioner on a manifest of photos and their captions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from glassnet.core.errors import InputError
from glassnet.core.randomness import seeded
from glassnet.data import ImageStore
from glassnet.data.dataset import join_splits
from glassnet.data.holdout import hold_out_images
from glassnet.data.images.store import announce_skipped
from glassnet.models.classifier.devices import pick_device
from glassnet.tasks.backbone import DEFAULT, Backbone
from glassnet.tasks.result import TrainingRun
from glassnet.tasks.splits import set_aside, training_and_held_out
from glassnet.tasks.text.caption_model import CaptionModel
from glassnet.tasks.text.captions import read_captions
from glassnet.tasks.text.seq2seq import LONGEST, fit_writer, written
from glassnet.tasks.text.subwords import Subwords

WORDS, WIDTH = 2500, 256
WORDS_SEEN = 1_500_000  # the default number of epochs shows the network about this many subwords
VALIDATION_SHARE, VALIDATION_MOST, FEWEST = 0.04, 500, 4  # photos


def train(
    data: Any,
    *,
    net: str = DEFAULT,
    target: str | None = None,
    test: Any = None,
    size: int | tuple[int, int] = 192,
    epochs: int | None = None,
    learning_rate: float = 0.02,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[CaptionModel], None] | None = None,
) -> TrainingRun:
    """Learn to caption photos. Each goes through `net` once, and its feature map is kept in memory."""
    photos, val, held = training_and_held_out(lambda given: read_captions(given, target), data, test)
    with seeded(seed):
        backbone = Backbone.download(net, size)
    backbone.module.to(pick_device(device))
    parts = [("train", photos), ("val", val)] if val else [("train", photos)]
    images = ImageStore.of(join_splits(photos.origin, parts), backbone.clf.frame)
    announce_skipped(images.data.skipped)
    if len(images) < FEWEST:
        raise InputError(f"'{photos.origin}' has only {len(images)} photos. Give at least {FEWEST}.")
    maps = torch.cat(
        [backbone.maps(p).half() for _, p in images.batches(backbone.clf.batch_size, "Looking at the photos")]
    )
    owners = np.repeat(np.arange(len(images)), [len(captions) for captions in images.data.columns["captions"]])
    texts = [caption for captions in images.data.columns["captions"] for caption in captions]
    draw = partial(hold_out_images, images, seed=seed)  # by photo, or its other captions would give it away
    _, held_out = set_aside(images.data.splits == "val", lambda share: draw(share) & (share * len(images) >= 1))
    aside = np.isin(owners, held_out)
    words = Subwords.learn([text for text, held in zip(texts, aside, strict=True) if not held], WORDS)
    sentences = [sentence[:LONGEST] for sentence in words.encode(texts)]
    count = sum(map(len, sentences))
    with seeded(seed):
        model = CaptionModel(
            backbone,
            words.merges,
            channels=maps.shape[1],
            longest=max(map(len, sentences)) + 1,
            width=WIDTH,
            target=target,
        )
    model.module.to(pick_device(device))

    def examples(rows: np.ndarray) -> Any:
        return written(lambda picked: maps[owners[rows[picked]]], np.zeros(len(rows)), [sentences[row] for row in rows])

    history = fit_writer(
        model.net,
        examples(np.flatnonzero(~aside)),
        examples(np.flatnonzero(aside)) if aside.any() else None,
        epochs=epochs or int(np.clip(round(WORDS_SEEN / count), 2, 30)),
        learning_rate=learning_rate,
        batch_size=int(np.clip(count / 100, 200, 1500)),
        seed=seed,
        on_best=(lambda: on_best(model)) if on_best else None,
    )
    return TrainingRun(model, history, None if held is None or history.interrupted else model.score(*held))
