"""Whatever a user passes as x or y, as arrays of numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from glassnet.core.errors import InputError, as_input_error, choose


def numbers(given: Any, name: str) -> np.ndarray:
    """Finite numbers. Bytes stay bytes, since a set of images would take four times the memory as floats."""
    with as_input_error(
        f"{name} is not an array of numbers",
        "Give every row the same shape, and number any text: names, numbers = np.unique(text, return_inverse=True).",
        ValueError,
        TypeError,
    ):
        array = given.detach().cpu().numpy() if isinstance(given, Tensor) else np.asarray(given)
        if array.dtype != np.uint8:
            if array.dtype.kind in "cmM":
                raise TypeError(f"it holds {array.dtype}")
            with np.errstate(over="ignore"):
                array = array.astype(np.int64 if array.dtype.kind in "iu" else np.float32, copy=False)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0, 0]
        raise InputError(f"{name} has a missing or infinite value in row {row}. Fill it in, or leave the row out.")
    return array


def rows_of(given: Any, name: str, *, ragged: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows and, if they were sequences of unequal length, which steps (N x T) are not the zeros that were added."""
    listed = isinstance(given, Sequence) or getattr(given, "dtype", None) == np.dtype(object)
    mask = None
    if ragged and listed and all(hasattr(row, "__len__") for row in given) and len(set(map(len, given))) > 1:
        lengths = np.array([len(row) for row in given])
        steps = numbers([step for row in given for step in row], name)
        mask = np.arange(lengths.max()) < lengths[:, None]
        array = np.zeros((*mask.shape, *steps.shape[1:]), steps.dtype)
        array[mask] = steps
    else:
        array = numbers(given.tolist() if listed and hasattr(given, "tolist") else given, name)
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} has the shape {array.shape}. Give a row for each example, and at least one.")
    return array, mask


def to_categorical(x: Any, num_classes: int | None = None) -> np.ndarray:
    """Class numbers as one-hot rows."""
    labels = numbers(x, "The list of labels")
    labels = labels[..., 0] if labels.ndim > 1 and labels.shape[-1] == 1 else labels
    count = num_classes or int(labels.max(initial=0)) + 1
    if (wrong := (labels < 0) | (labels >= count) | (labels != np.rint(labels))).any():
        raise InputError(
            f"The label {labels[wrong].flat[0]:g} is not a whole number from 0 to {count - 1}. "
            "Number the classes from 0, and let num_classes count them all."
        )
    return (labels[..., None] == np.arange(count)).astype(np.float32)


def pad_sequences(
    sequences: Sequence[Any],
    maxlen: int | None = None,
    dtype: str = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: float = 0.0,
) -> np.ndarray:
    """Sequences of one length. `pre` pads or cuts at the start, and `post` at the end."""
    pad_first, cut_first = (choose({"pre": True, "post": False}, side, "side") for side in (padding, truncating))
    rows = [numbers(row, f"Sequence {at}") for at, row in enumerate(sequences)]
    steps = {row.shape[1:] for row in rows if row.size}
    if len(steps) > 1 or any(row.ndim == 0 for row in rows) or (maxlen is not None and maxlen < 1):
        raise InputError("pad_sequences takes a list of sequences whose steps have one shape, and a maxlen from 1 up.")
    if np.dtype(dtype).kind in "iu" and any((row != np.rint(row)).any() for row in rows):
        raise InputError(f"The sequences hold fractions, which {dtype} would cut off. Pass dtype='float32'.")
    length = maxlen or max(map(len, rows), default=0)
    padded = np.full((len(rows), length, *next(iter(steps), ())), value, dtype)
    for place, row in zip(padded, rows, strict=True):
        if len(kept := row[-length:] if cut_first else row[:length]):
            place[slice(-len(kept), None) if pad_first else slice(len(kept))] = kept
    return padded
