"""Data of one kind read as another, and one output of multi-label or regression data as two classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core.errors import InputError, some
from glassnet.data.dataset import Dataset, Kind
from glassnet.data.labels import in_natural_order
from glassnet.data.tables.cells import likeliest_mark, number


def as_kind(data: Dataset, kind: Kind) -> Dataset:
    if data.kind == kind:
        return data
    if data.kind == "classes":
        mark = likeliest_mark(data.classes)
        values = np.array([number(name, mark) for name in data.classes], dtype=float)[data.labels, None]
        name = (data.subject or "value",)
        if kind == "multi-label" and data.subject and np.isin(values, (-1, 0, 1)).all():
            return data.with_targets(kind, name, np.where(values < 0, np.nan, values))
        if kind == "multi-label":
            return data.with_targets(kind, data.classes, data.labels[:, None] == np.arange(len(data.classes)))
        if np.isfinite(values).all():
            return data.with_targets(kind, name, values)
    elif kind == "classes" and data.kind == "regression" and len(data.classes) == 1 and (data.truths % 1 == 0).all():
        names = [f"{value:.0f}" for value in data.truths[:, 0]]
        index = {name: label for label, name in enumerate(in_natural_order(set(names)))}
        labels = np.array([index[name] for name in names])
        return replace(data, kind=kind, classes=tuple(index), labels=labels, targets=None, ordered=False)
    holds = {"classes": "classes", "multi-label": "several labels an image", "regression": "measurements"}
    raise InputError(
        f"'{data.origin}' holds {holds[data.kind]} ({some(data.classes, 4)}), and {holds[kind]} are needed here. "
        "Name another column with --target, or say what the model gives with --outputs."
    )


def in_order(data: Dataset, outputs: Sequence[str], columns: Sequence[int | None]) -> Dataset:
    """With these outputs, each from that column of the data; unknown where it has none."""
    unknown = np.full(len(data), np.nan)
    return data.with_targets(
        data.kind, outputs, np.column_stack([unknown if c is None else data.truths[:, c] for c in columns])
    )


@dataclass(frozen=True)
class Question:
    """Whether an output is above `cut`: a label is present, or a number lies in the upper half. With that, every check
    and repair that is made for classes serves any output."""

    column: int
    name: str
    classes: tuple[str, str]
    cut: float = 0.0  # of the model's output
    spread: float = 1.0  # what counts as a logit of 1
    true_above: float = 0.5

    def of(self, data: Dataset) -> Dataset:
        """The images whose answer is known."""
        known = data[np.isfinite(data.truths[:, self.column])]
        values = known.truths[:, self.column]
        labels = (values > self.true_above).astype(np.int64)
        return replace(known, kind="classes", classes=self.classes, labels=labels, targets=None, values=values)


def questions(data: Dataset) -> list[Question]:
    """For each output that has images on both sides."""
    found = []
    for column, name in enumerate(data.classes):
        if len(levels := np.unique(values := data.truths[np.isfinite(data.truths[:, column]), column])) < 2:
            continue
        if data.kind == "multi-label":
            found.append(Question(column, name, (f"no {name}", name)))
            continue
        middles = (levels[:-1] + levels[1:]) / 2
        cut = float(middles[np.abs(middles - np.median(values)).argmin()])
        spread = float(np.abs(values - cut).mean()) / 3
        found.append(Question(column, name, (f"low {name}", f"high {name}"), cut, spread, cut))
    if not found:
        raise InputError(f"In '{data.origin}' all images have the same {some(data.classes)}. Give some that differ.")
    return found
