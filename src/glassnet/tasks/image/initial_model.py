"""The network and preprocessing that image training starts from."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from glassnet.core.errors import InputError
from glassnet.data import Dataset, ImageStore
from glassnet.data.dataset import Kind
from glassnet.data.images.photos import Unreadable, bits_used, open_photo
from glassnet.models.classifier import Classifier, Preprocess
from glassnet.models.loading import from_timm
from glassnet.models.nets import NETS
from glassnet.models.nets.dense import hidden_sizes
from glassnet.models.training.head import fit_head
from glassnet.models.training.scores import known_loss

SAMPLE = 500  # images that settle the size, channels, mean and std
HEAD_IMAGES = 20_000


@dataclass(frozen=True)
class Start:
    name: str
    module: nn.Module
    preprocess: Preprocess
    classes: tuple[str, ...]
    architecture: dict[str, Any]
    kind: Kind = "classes"
    scaling: tuple[np.ndarray, np.ndarray] | None = None  # the mean and spread of numbers, which are learned without

    def classifier(self, device: torch.device) -> Classifier:
        kept: dict[str, Any] = {"name": self.name, "architecture": self.architecture, "device": device}
        outputs = None if self.kind == "classes" else self.kind
        clf = Classifier(self.module, self.preprocess, self.classes, outputs=outputs, **kept)
        if self.scaling is None:
            return clf
        if clf.head is None:
            raise InputError(f"{self.name} does not end in one dense layer, so it cannot give numbers. Take another.")
        module, (mean, spread) = clf.module(), (torch.from_numpy(each).float() for each in self.scaling)
        for name, values in module.get_submodule(clf.head).named_parameters():
            values.data = values.data * spread.view(-1, *[1] * (values.ndim - 1)) + (mean if name == "bias" else 0)
        return clf.with_module(module)

    def truths(self, data: Dataset) -> torch.Tensor:
        if self.kind == "classes":
            return torch.from_numpy(data.labels)
        mean, spread = self.scaling or (0, 1)
        return torch.from_numpy((data.truths - mean) / spread).float()

    def loss(self, smoothing: float = 0) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
        return (
            partial(F.cross_entropy, label_smoothing=smoothing)
            if self.kind == "classes"
            else partial(known_loss, self.kind)
        )

    def fit_head(self, images: ImageStore, device: torch.device) -> None:
        """Fit the new last layer first, so that its random start does not tear up the pretrained features."""
        clf, images = self.classifier(device), images[np.arange(min(len(images), HEAD_IMAGES))]
        if clf.head is not None:
            batches = images.batches(clf.batch_size, "Fitting the last layer")
            features = torch.cat([clf.activations(pixels, clf.head, entering=True) for _, pixels in batches])
            loss = None if self.kind == "classes" else self.loss()
            penalty = {"classes": 10.0, "multi-label": 100 / len(self.classes), "regression": features[0].numel()}
            head = self.module.get_submodule(clf.head)
            fit_head(head, features, self.truths(images.data), penalty=penalty[self.kind], loss=loss)


def start_from_timm(net: str, data: Dataset, size: int | tuple[int, int] | None) -> Start:
    name, count = net.removeprefix("timm:"), len(data.classes)
    if ":" in name:
        raise InputError(f"Cannot train from {net!r}: a model file can only name one of timm's built-in models.")
    sides = None if size is None else Preprocess(size=size).frame.size
    module, options = from_timm.create(name, pretrained=True, size=sides, num_classes=count)
    preprocess = from_timm.preprocess_of(module)
    # The whole photo, not timm's centre crop: what tells the user's classes apart may lie at the edge.
    preprocess = replace(
        preprocess, size=sides or preprocess.size, resize=None, letterbox=False, bits=bits_used(data.sources)
    )
    return Start(net, module, preprocess, data.classes, {"kind": "timm", "name": name, **options})


def start_from_scratch(net: str, data: Dataset, size: int | tuple[int, int] | None) -> Start:
    hidden = hidden_sizes(net)
    net = "dense" if hidden else net
    if net not in NETS:
        raise InputError(
            f"No network named {net!r}. Choose from: {', '.join(NETS)}, timm:NAME, or sizes such as 64,32."
        )
    sample = data[data.shuffled_rows(0)[:SAMPLE]]
    plain = Preprocess(size=size or NETS[net].size or _suitable_size(sample), bits=bits_used(data.sources))
    images = ImageStore.of(sample, frame := plain.frame)
    pixels = images.pixels(np.arange(len(images)))
    if (pixels == pixels[:, :1]).all():
        pixels = pixels[:, :1]
    mean, std = pixels.mean((0, 2, 3)), pixels.std((0, 2, 3)).clamp_min(1 / 255)
    preprocess = replace(plain, channels=pixels.shape[1], mean=mean.tolist(), std=std.tolist())
    options = {"channels": pixels.shape[1], "size": list(frame.size), "classes": len(data.classes)}
    options |= {"hidden": hidden} if hidden else {}
    return Start(
        net, NETS[net].build(**options), preprocess, data.classes, {"kind": "net", "name": net, "options": options}
    )


def _suitable_size(sample: Dataset) -> tuple[int, int]:
    """The images' own size if they share a small one; else 32 for thumbnails and 64 for photos."""
    sizes = []
    for source in sample.sources[:50]:
        with suppress(Unreadable):
            sizes.append(open_photo(source).size[::-1])
    if len(set(sizes)) == 1 and max(sizes[0]) <= 64:
        return sizes[0]
    return (64, 64) if sizes and np.median(sizes) > 48 else (32, 32)
