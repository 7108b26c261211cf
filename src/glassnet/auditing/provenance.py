"""Hashes by which a report's weights and data can be recognised."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.data import Dataset
from glassnet.data.splits import scored_split


def of_file(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def of_classifier(clf: Any) -> str | None:
    return of_weights(clf._model, [each for each in clf.files if not str(each).endswith(".py")])


def of_weights(module: Any, files: Iterable[Any] = ()) -> str | None:
    """Of the last of its files, as `sha256sum` gives it; without one, of the tensors. None for a bare function."""
    if found := next(filter(None, (of_file(Path(each)) for each in reversed(list(files)) if each)), None):
        return found
    digest, tensors = (
        hashlib.sha256(),
        [value for value in module.state_dict().values() if hasattr(value, "is_quantized")],
    )
    for tensor in tensors:
        digest.update((tensor.dequantize() if tensor.is_quantized else tensor).cpu().contiguous().numpy())
    return digest.hexdigest() if tensors else None


def of_images(data: Dataset) -> str:
    """Of every image's name, label and split, and the content of the scored ones. Other files count by their size, so
    that an audit of a few need not read a million."""
    truths = data.labels if data.targets is None else data.targets
    digest, scored = hashlib.sha256(ascii((data.classes, truths.tolist())).encode()), scored_split(data.splits)
    for name, split, source in zip(data.names, data.splits, data.sources, strict=True):
        digest.update(ascii(f"{name} {split}").encode())
        if isinstance(source, np.ndarray):
            digest.update(source.tobytes())
        elif isinstance(source, Path):
            with suppress(OSError):
                digest.update(source.read_bytes() if split == scored else b"%d" % source.stat().st_size)
    return digest.hexdigest()
