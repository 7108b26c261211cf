"""Which examples train, which steer the training, and which are scored afterwards."""

from collections.abc import Callable, Sized
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from glassnet.core.errors import InputError
from glassnet.core.progress import note
from glassnet.data import Dataset
from glassnet.data.dataset import join_splits
from glassnet.data.splits import UNSPLIT, scored_split

T = TypeVar("T", bound=Sized)
VALIDATION_SHARE, VALIDATION_MOST = 0.1, 2000


def training_and_held_out(
    read: Callable[[Any], dict[str, T]], data: Any, test: Any
) -> tuple[T, T | None, tuple[T, str] | None]:
    """Of data that is read a split at a time: what trains; `val`, unless it is needed for scoring; and what is
    scored, with its split's name."""
    splits = read(data)
    if (name := next((name for name in ("train", UNSPLIT) if name in splits), None)) is None:
        raise InputError(f"'{data}' has no training split. Add one, or name the file to train on.")
    if test is not None:
        given = read(test)
        splits["test"] = given[scored_split(given)]
    note(f"Examples by split: {', '.join(f'{name} {len(part):,}' for name, part in splits.items())}.")
    held = (splits[split], split) if (split := scored_split(splits)) in ("test", "val") else None
    return splits[name], splits.get("val") if "test" in splits else None, held


def seen_and_scored(data: Dataset, test: Dataset | None) -> tuple[Dataset, Dataset]:
    """What training may see, and what is scored afterwards. `val` steers training only if `test` exists."""
    if test is not None:
        parts = [
            (name, data[np.isin(data.splits, names)]) for name, names in (("train", ["train", "all"]), ("val", ["val"]))
        ]
        data = join_splits(data.origin, [*parts, ("test", test.scored())])
    held = data.splits == ("test" if "test" in data.splits else "val")
    seen = data[~held]
    if not np.isin(seen.splits, ["train", "all"]).any():
        raise InputError(f"'{data.origin}' has nothing to train on. Add a train folder, or name the one to train on.")
    seen.require_two_classes()
    if data.kind == "classes" and (untrained := set(data.labels[held].tolist()) - set(seen.labels.tolist())):
        raise InputError(
            f"The class {data.classes[min(untrained)]!r} has test examples but no training examples. "
            "Add some, or correct the class's name."
        )
    return seen, replace(data[held], skipped=())


def set_aside(val: np.ndarray, draw: Callable[[float], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that train, and those that choose the best epoch: those of `val`, or the share that `draw` holds out."""
    held = val if val.any() else draw(min(VALIDATION_SHARE, VALIDATION_MOST / len(val)))
    return np.flatnonzero(~held), np.flatnonzero(held)
