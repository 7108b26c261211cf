"""Images held in arrays: .npz files, IDX files and the built-in digits."""

import gzip
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from glassnet.core.errors import InputError, as_input_error, some
from glassnet.core.files import check_archive, check_unpacked
from glassnet.data.dataset import Dataset, Kind, join_splits
from glassnet.data.holdout import hold_out
from glassnet.data.images.inputs import channels_last
from glassnet.data.images.photos import as_levels
from glassnet.data.labels import in_natural_order, made_unique
from glassnet.data.splits import UNSPLIT

MOST_BYTES = 32 * 2**30
IDX_IMAGES = re.compile(r"(train|t10k|test)[-_.]images[-_.]idx3[-_.]ubyte(\.gz)?$", re.IGNORECASE)


def from_arrays(
    images: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str] | None = None,
    masks: np.ndarray | None = None,
    *,
    origin: str = "arrays",
) -> Dataset:
    """`labels` are indices into `classes`; without `classes` they are the names."""
    if len(images) == 0:
        raise InputError(f"'{origin}' holds no images. Add some.")
    if masks is not None and (masks.ndim != 3 or len(masks) != len(images)):
        raise InputError(f"'{origin}' has masks of shape {masks.shape}. Give one H×W mask for each image.")
    return replace(labelled(as_levels(channels_last(images)), labels, classes, origin), masks=masks)


def labelled(images: np.ndarray, labels: np.ndarray, classes: Sequence[str] | None, origin: str) -> Dataset:
    """`images` are sources of any kind."""
    if len(labels) == len(images) and (kind := _kind_of(labels)) != "classes":
        targets = labels.reshape(len(labels), -1).astype(float)
        outputs = [str(place) for place in range(targets.shape[1])] if classes is None else classes
        if len(outputs) != targets.shape[1]:
            raise InputError(f"'{origin}' has {len(outputs)} names for {targets.shape[1]} outputs. Give one for each.")
        targets = np.where((targets == -1) & (kind == "multi-label"), np.nan, targets)
        return labelled(images, np.zeros(len(images), dtype=int), None, origin).with_targets(kind, outputs, targets)
    labels, ordered = _one_label_each(labels, len(images), origin), classes is not None
    if classes is None or labels.dtype.kind == "U":
        found, inverse = np.unique(labels.astype(str), return_inverse=True)
        classes = in_natural_order(found.tolist()) if classes is None else classes
        index = {name: i for i, name in enumerate(classes)}
        labels = np.array([index.get(name, -1) for name in found])[inverse]
    if ((labels < 0) | (labels >= len(classes))).any():
        raise InputError(
            f"'{origin}' has labels that are not among its {len(classes)} classes. "
            f"Number them from 0 to {len(classes) - 1}, or add the missing names."
        )
    names = np.array([f"{Path(origin).name}[{i}]" for i in range(len(images))], dtype=object)
    splits = np.full(len(images), UNSPLIT)
    return Dataset(origin, images, names, labels.astype(np.int64), made_unique(classes), splits, ordered=ordered)


def _kind_of(labels: np.ndarray) -> Kind:
    """Rows of flags are several labels, unless each has one; fractions, and rows of other numbers, are measurements."""
    if labels.dtype.kind not in "biuf" or labels.ndim not in (1, 2):
        return "classes"
    known = labels[np.isfinite(labels)].astype(float)
    if labels.size == len(labels):
        return "regression" if (known % 1).any() else "classes"
    if not np.isin(known, (-1, 0, 1)).all():
        return "classes" if np.allclose(labels.sum(1), 1) else "regression"  # soft labels, which are refused
    return "classes" if (labels.sum(1) == 1).all() and labels.min() == 0 else "multi-label"


def _one_label_each(labels: np.ndarray, count: int, origin: str) -> np.ndarray:
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2:
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise InputError(f"'{origin}' has soft labels. Give each image one class, or a row of 0 and 1.")
        labels = labels.argmax(axis=1)
    if labels.shape != (count,):
        raise InputError(f"'{origin}' has {count} images but labels of shape {labels.shape}. Give one for each.")
    if labels.dtype.kind in "US":
        return labels.astype(str)
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == np.rint(labels))).all():
        raise InputError(f"'{origin}' has labels that are not whole numbers. Give each image a class.")
    return labels.astype(np.int64)


def read_npz(path: Path) -> Dataset:
    with as_input_error(f"Cannot read '{path}'", "Save plain arrays, not objects, with numpy.savez."):
        check_archive(path, MOST_BYTES)
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            keys = list(archive)
            arrays = {
                key.lower(): archive[key] for key in keys if key.lower() in ("images", "labels", "classes", "masks")
            }
    if "images" not in arrays or "labels" not in arrays:
        raise InputError(f"'{path}' holds {some(keys)}. Save it with arrays named images and labels.")
    classes = arrays["classes"].astype(str).tolist() if "classes" in arrays else None
    return from_arrays(arrays["images"], arrays["labels"], classes, arrays.get("masks"), origin=str(path))


def read_idx_folder(folder: Path, files: list[Path]) -> Dataset:
    """MNIST's layout: train-images-idx3-ubyte and train-labels-idx1-ubyte, t10k likewise, maybe gzipped."""
    parts: dict[str, tuple[Path, Path]] = {}
    for file in files:
        if match := IDX_IMAGES.search(file.name):
            wanted = file.name.lower().replace("images", "labels").replace("idx3", "idx1").removesuffix(".gz")
            labels = next((f for f in files if f.name.lower().removesuffix(".gz") == wanted), None)
            if labels is None:
                raise InputError(f"'{file}' has no labels. Put '{wanted}' beside it.")
            split = "train" if match[1].lower() == "train" else "test"
            if parts.setdefault(split, (file, labels))[0].name.removesuffix(".gz") != file.name.removesuffix(".gz"):
                raise InputError(f"'{folder}' holds more than one IDX data set. Give each its own folder.")
    sets = [(split, from_arrays(_idx(i), _idx(j), origin=str(i))) for split, (i, j) in parts.items()]
    return join_splits(str(folder), sets)


def _idx(path: Path) -> np.ndarray:
    with (
        as_input_error(
            f"Cannot read '{path}'", "Download it again.", MemoryError, OSError, ValueError, EOFError, zlib.error
        ),
        gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file,
    ):
        if len(start := file.read(4)) < 4 or start[:3] != b"\0\0\x08" or start[3] == 0:
            raise ValueError("it does not start as an IDX file of bytes does")
        shape = np.frombuffer(file.read(4 * start[3]), ">u4", count=start[3]).tolist()
        check_unpacked(path, prod(shape), MOST_BYTES)
        return np.frombuffer(file.read(prod(shape) + 1), np.uint8).reshape(shape)


def read_digits() -> Dataset:
    """The 1,797 8 x 8 digits that ship with scikit-learn (Alpaydin and Kaynak); a fixed fifth is `test`."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    data = from_arrays(digits.images / 16, digits.target, origin="digits")
    return replace(data, splits=np.where(hold_out(data.labels, 0.2, seed=0), "test", "train"))
