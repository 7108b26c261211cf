"""The data sets of torch, torchvision and Hugging Face. An image is fetched when it is needed."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from glassnet.core.errors import InputError, first_line, some
from glassnet.core.lazy import torch
from glassnet.core.progress import note, track
from glassnet.data.dataset import Dataset, join_splits
from glassnet.data.images.arrays import labelled
from glassnet.data.images.inputs import list_images
from glassnet.data.images.label_columns import LABEL
from glassnet.data.images.photos import Source, Unreadable
from glassnet.data.labels import plain
from glassnet.data.splits import splits_among


def is_foreign(data: Any) -> bool:
    return isinstance(data, torch.utils.data.Dataset | torch.utils.data.DataLoader) or _is_hugging_face(data)


def read_foreign(data: Any, target: str | None) -> Dataset:
    if isinstance(data, Mapping):
        parts = [(split, _hugging_face(data[name], target, name)) for name, split in splits_among(list(data)).items()]
        if not (parts := [(split, part) for split, part in parts if len(part)]):
            raise InputError(f"The data set has the splits {some(data)}. Pass one that has labels, as data['name'].")
        return join_splits("the data set", parts)
    if isinstance(data, torch.utils.data.DataLoader):
        raise InputError("A DataLoader is not DATA, since it may sample and batch in any way. Pass its .dataset.")
    if not hasattr(data, "__len__") or isinstance(data, torch.utils.data.IterableDataset):
        raise InputError(
            "This data set can only be streamed, and images are read more than once. Pass one with a length."
        )
    found = _hugging_face(data, target, "data") if _is_hugging_face(data) else _torch(data)
    if not len(found):
        raise InputError("The data set has no labelled images. Pass another split.")
    return found


def _is_hugging_face(data: Any) -> bool:
    library = sys.modules.get("datasets")
    kinds = ("Dataset", "DatasetDict", "IterableDataset")
    return isinstance(data, tuple(getattr(library, kind) for kind in kinds if hasattr(library, "DatasetDict")))


def _hugging_face(data: Any, target: str | None, name: str) -> Dataset:
    library, data = sys.modules["datasets"], data.with_format(None)  # without its transform
    images = [column for column, kind in data.features.items() if isinstance(kind, library.Image)]
    named = [column for column in data.features if plain(column) in ((plain(target),) if target else LABEL)]
    labels = named or [c for c, kind in data.features.items() if isinstance(kind, library.ClassLabel) and not target]
    if len(images) != 1 or len(labels) != 1:
        raise InputError(
            f"The data set has the columns {some(data.features)}. It needs one of images and one of labels: "
            "keep those with .select_columns, or name the labels with target=."
        )
    values, classes = np.array(list(data[labels[0]]), dtype=object), getattr(data.features[labels[0]], "names", None)
    if any(isinstance(value, list) for value in values) or values.ndim > 1:
        raise InputError("The data set is multi-label. Save it with .to_parquet, and give that file.")
    rows = [
        row for row, value in enumerate(values) if value is not None and (classes is None or value >= 0)
    ]  # -1: hidden
    photos = data.select_columns(images).cast_column(images[0], library.Image())
    return _dataset(name, rows, lambda row: photos[row][images[0]], values[rows].tolist(), classes)


def _torch(data: Any) -> Dataset:
    rows = list(range(len(data)))
    while isinstance(data, torch.utils.data.Subset):
        data, rows = data.dataset, [int(data.indices[row]) for row in rows]
    own, relabels = (
        type(data).__module__.startswith("torchvision."),
        getattr(data, "target_transform", None) is not None,
    )
    if getattr(data, "transform", None) is not None and any(c.__name__ == "VisionDataset" for c in type(data).__mro__):
        note("The data set's transform is left out: the model's own preprocessing takes its place.")
        data = copy.copy(data)
        data.transform = None
        if hasattr(data.transforms, "transform"):  # some apply the pair of transforms through this
            data.transforms = type(data.transforms)(None, data.target_transform)
    classes = None if relabels else getattr(data, "classes", None)
    if own and not relabels and type(data).__name__ == "ImageFolder":
        paths, indices = zip(*(data.samples[row] for row in rows), strict=True)
        names = np.array([Path(path).relative_to(data.root).as_posix() for path in paths], dtype=object)
        return replace(
            labelled(np.array(list(map(Path, paths))), np.array(indices), classes, str(data.root)), names=names
        )
    items = (_pair(data[row]) for row in track(rows, "Reading the labels"))
    labels = [label.tolist() if hasattr(label, "tolist") else label for _, label in items]
    return _dataset(type(data).__name__, rows, lambda row: _pair(data[row])[0], labels, classes)


def _pair(item: Any) -> Sequence[Any]:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise InputError(f"The data set's items are each a {type(item).__name__}. They must be pairs: (image, label).")
    return item


def _dataset(name: str, rows: list[int], fetch: Callable[[int], Any], labels: list, classes: Any) -> Dataset:
    def image(row: int) -> Source:
        try:
            found = fetch(row)
            if isinstance(found, Image.Image):
                found.load()
        except (OSError, Image.DecompressionBombError) as error:
            raise Unreadable(Path(f"{name}[{row}]"), first_line(error)) from error
        return list_images(found, channels=3)[0]

    if classes is not None:  # ImageNet's are tuples of synonyms
        classes = [", ".join(each) if isinstance(each, tuple) else str(each) for each in classes]
    sources = np.array([partial(image, row) for row in rows], dtype=object)
    return labelled(sources, np.array(labels), classes, name)
