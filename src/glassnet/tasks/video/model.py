"""A model of clips: a frozen pretrained network looks at frames, and a recurrent one reads them in order."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError
from glassnet.core.progress import track
from glassnet.data import Dataset
from glassnet.data.images.store import announce_skipped
from glassnet.data.labels import ClassIndex
from glassnet.models.prediction import Prediction
from glassnet.tasks.attention import Attention, VideoAttention
from glassnet.tasks.backbone import Backbone
from glassnet.tasks.image.evaluation import Evaluation
from glassnet.tasks.predictor import Predictor
from glassnet.tasks.sequence_networks import VideoClassifier
from glassnet.tasks.video.clips import Clip, Damaged, clip_files, read_clip, read_clip_folders
from glassnet.tasks.video.motion import MEASURES, follow

MOMENTS, DROPOUT = 16, 0.5
MOST_EXPLAINED = 50


class VideoModel(Predictor):
    task = "video"

    def __init__(self, backbone: Backbone, classes: Sequence[str], *, channels: int, width: int) -> None:
        self.backbone, self.classes, self.sizes = backbone, tuple(classes), {"channels": channels, "width": width}
        self.net = VideoClassifier(channels, MEASURES, len(classes), width, DROPOUT)
        self.single = nn.Linear(channels, len(classes))  # the baseline, which sees one frame at a time
        self.module = nn.ModuleDict({"backbone": backbone.module, "watcher": self.net, "single_frame": self.single})

    def settings(self) -> dict[str, Any]:
        return {"backbone": self.backbone.settings(), "classes": self.classes, **self.sizes}

    @classmethod
    def build(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{**settings, "backbone": Backbone.build(settings["backbone"])})

    def about(self) -> str:
        name = self.backbone.architecture["name"]
        return f"From {MOMENTS} frames of a clip, through a frozen {name}, to {len(self.classes)} classes."

    def predict(self, inputs: Any) -> Prediction:
        """A class for each clip. A damaged one in a folder is skipped and named."""
        names, features = zip(
            *((str(path), _features(self.backbone, clip)) for path, clip in _clips(inputs)), strict=True
        )
        logits = self.logits(torch.stack(features))
        return Prediction(
            inputs=names, classes=self.classes, logits=logits.numpy(), probabilities=logits.softmax(1).numpy()
        )

    def evaluate(self, data: Any) -> Evaluation:
        clips = read_clip_folders(Path(data)).scored()
        index, present = ClassIndex(self.classes), np.unique(clips.labels)
        mapping = [_class(index, name) if c in present else 0 for c, name in enumerate(clips.classes)]
        return self.score(clips.relabelled(self.classes, mapping))

    def score(self, clips: Dataset) -> Evaluation:
        clips, features = watch(self.backbone, clips)
        with self.running():
            single = self.single(features[..., : self.sizes["channels"]].to(self.device)).log_softmax(2).cpu()
        beside = {"the middle frame alone": single[:, MOMENTS // 2], "single frames, averaged": single.mean(1)}
        scores = Evaluation.of(
            self.classes, clips.labels, self.logits(features).numpy(), clips.split_names(), clips.skipped
        )
        return replace(
            scores, beside={k: float(np.mean(v.argmax(1).numpy() == clips.labels)) for k, v in beside.items()}
        )

    def explain(self, inputs: Any, *, target: str | Sequence[str] | None = None) -> Attention:
        """How far the class's log-odds fall when each frame is cut out. `target` is by default the predicted class."""
        index, items = ClassIndex(self.classes), list[VideoAttention]()
        asked = index.listed([target] if isinstance(target, str) else target)
        cuts = torch.stack([torch.cat([torch.arange(i), torch.arange(i + 1, MOMENTS)]) for i in range(MOMENTS)])
        for path, clip in _clips(inputs, MOST_EXPLAINED):
            features = _features(self.backbone, clip)
            logits = torch.cat([self.logits(features[None]), self.logits(features[cuts])])
            for c in [index.resolve(name) for name in asked] or [int(logits[0].argmax())]:
                odds = logits[:, c] - logits.index_fill(1, torch.tensor(c), -torch.inf).logsumexp(1)
                effects, probability = (odds[0] - odds[1:]).numpy(), float(odds[0].sigmoid())
                items.append(
                    VideoAttention(str(path), self.classes[c], probability, clip.numbers, effects, list(clip.frames))
                )
        return Attention(items, [item.input for item in items])

    def logits(self, features: Tensor) -> Tensor:
        with self.running():
            return torch.cat([self.net(batch.to(self.device)).cpu() for batch in features.split(256)])


def _class(index: ClassIndex, name: str) -> int:
    if (found := index.find(name)) is None:
        raise InputError(f"The model has no class named {name!r}. Rename that folder, or leave it out.")
    return found


def _features(backbone: Backbone, clip: Clip) -> Tensor:
    """Moments x features."""
    views, measures = follow(clip, backbone.clf.frame.size)
    return torch.cat([backbone.maps(views).mean((2, 3)), measures], dim=1)


def _clips(inputs: Any, most: float = np.inf) -> Iterator[tuple[Path, Clip]]:
    named = [Path(item) for item in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    paths, skipped = [file for path in named for file in clip_files(path)], []
    if len(paths) > most:
        raise InputError(f"{len(paths):,} clips came, and each takes a page. Give up to {most}.")
    for path in track(paths, "Watching"):
        try:
            yield path, read_clip(path, MOMENTS)
        except Damaged as error:
            if path in named:
                raise
            skipped.append({"path": str(path), "reason": error.reason})
    announce_skipped(tuple(skipped), limit=len(skipped), unit="clip")
    if len(skipped) == len(paths):
        raise InputError("No clip could be read. Give MP4, AVI or GIF files, or a folder of them.")


def watch(backbone: Backbone, clips: Dataset) -> tuple[Dataset, Tensor]:
    """The clips that can be read, and their features."""
    rows, features, skipped = [], [], []
    for row, path in enumerate(track(clips.sources, "Watching")):
        try:
            features.append(_features(backbone, read_clip(path, MOMENTS)))
            rows.append(row)
        except Damaged as error:
            skipped.append({"path": str(path), "reason": error.reason})
    announce_skipped(tuple(skipped), unit="clip")
    if not rows:
        raise InputError(f"None of the clips in '{clips.origin}' could be read. Check the files.")
    return replace(clips[np.array(rows)], skipped=tuple(skipped)), torch.stack(features)
