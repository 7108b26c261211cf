"""`gn.select`, and what the labels of such images say of them all."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from glassnet.core.errors import InputError, some
from glassnet.core.files import PathLike, check_output
from glassnet.core.intervals import Estimate, difference, less, mean, proportion, weighted_proportion
from glassnet.data import Data, read_data
from glassnet.data.images.store import announce_skipped, chunks
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.class_order import match_classes
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier
from glassnet.models.masks.cut import unit
from glassnet.render.text import TextResult
from glassnet.shortcuts.shift.label_file import LabelFile
from glassnet.shortcuts.shift.new_images import Labels
from glassnet.shortcuts.shift.shift import Shift

EACH_CLASS = 10
NEAR = 0.15  # the cosine over which a labelled image's claim on an unlabelled one falls by e


@dataclass(frozen=True)
class Selection(TextResult):
    """The new images to label next."""

    paths: list[str]  # an image in memory is named `new[3]`
    rows: list[int] = field(repr=False)  # their places among the new images
    classes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"paths": self.paths, "classes": list(self.classes)}

    def text(self) -> str:
        return "\n".join(self.paths)

    def save(self, path: PathLike) -> Path:
        """A manifest with an empty `label` column. One that exists keeps its rows, and gains those that it lacks."""
        file = LabelFile(check_output(path, suffixes=(".csv",)))
        listed = {file.file_of(row).resolve() for row in file.rows()} if file.path.exists() else set()
        file.add([each for each in self.paths if Path(each).resolve() not in listed])
        return file.path


def select(
    clf: Classifier | Stack,
    data: Data,
    *,
    new: Any,
    count: int | None = None,
    labels: Labels | None = None,
    teacher: bool = True,
    seed: int = 0,
) -> Selection:
    """The `count` new images most worth labelling, ten for each class by default: the most typical of as many
    clusters. Those that have `labels` already are among them.

    It returns their `.paths`, and their `.rows` among the new images.

    Examples:
        >>> len(gn.select(clf, "digits", new=images, count=2, teacher=False).paths)
        2
    """
    if count is not None and count < 1:
        raise InputError(f"Cannot choose {count} images. Give a count of 1 or more.")
    clf = as_classifier(clf)
    shift = Shift.of(clf, match_classes(clf, read_data(data)), new, labels, seed=seed, teacher=teacher)
    return chosen(shift, count, shift.labelled if labels is not None else np.zeros(len(shift.new), dtype=bool))


def chosen(shift: Shift, count: int | None, taken: np.ndarray) -> Selection:
    """The images that are `taken`, then the middles of the largest k-means clusters that have none of those."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    announce_skipped(shift.new.data.skipped)
    count, rows = min(count or EACH_CLASS * len(shift.old.classes), len(shift.new)), np.flatnonzero(taken)
    if len(rows) < count:
        features = shift.features(shift.new)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # with fewer different images
            clusters = KMeans(count, n_init=1, random_state=shift.seed).fit(features)
        members, apart = clusters.labels_, clusters.transform(features).min(1)
        order = np.lexsort((apart, -np.bincount(members)[members]))
        middles = order[np.sort(np.unique(members[order], return_index=True)[1])]
        more = np.concatenate([rows, middles[~np.isin(members[middles], members[taken])], order])
        firsts = np.sort(np.unique(features[more], axis=0, return_index=True)[1])  # no picture is asked for twice
        rows = np.concatenate([rows, more[firsts[firsts >= len(rows)]]])[:count]
    places = {name: place for place, name in enumerate(shift.given.names)}
    data = shift.new.data
    return Selection(
        [data.path(row) for row in rows.tolist()], [places[name] for name in data.names[rows]], shift.old.classes
    )


def representing(shift: Shift) -> np.ndarray:
    """For how many new images each labelled one stands: itself, and its share of the unlabelled ones near it."""
    if shift.labelled.all():
        return np.ones(len(shift.new))
    features = shift.features(shift.new)
    features = unit(features - features.mean(0) + 1e-9)
    parts = chunks(np.flatnonzero(~shift.labelled), 1024)
    return 1 + np.sum([softmax(features[part] @ features[shift.labelled].T / NEAR, axis=1).sum(0) for part in parts], 0)


def estimated(hits: np.ndarray, weights: np.ndarray) -> Estimate:
    """The accuracy on all the new images, from the hits among the labelled. They may have been drawn at random or
    chosen for being unlike each other, so the interval holds both the plain and the weighted one."""
    plain, weighted = proportion(hits), weighted_proportion(hits, weights)
    return Estimate(weighted.value, min(plain.low, weighted.low), max(plain.high, weighted.high), len(hits))


def class_losses(shift: Shift, hits: np.ndarray) -> dict[int, Estimate]:
    """For each class with labelled new images, its recall on the old ones less that on these."""
    labels, old = shift.labels[shift.labelled], shift.reference.data.labels
    right = shift.reference_logits.argmax(1) == old
    return {c: difference(right[old == c], hits[labels == c]) for c in np.intersect1d(labels, old).tolist()}


def unmeasured(shift: Shift) -> str:
    lacking = shift.unlabelled_classes
    return f"No labelled new image is of {some(lacking)}, so nothing is known of how those fare." * bool(lacking)


def error_rise(new: np.ndarray, old: np.ndarray, scale: float) -> Estimate:
    """How much larger the RMSE of the `new` errors is than that of the `old`, as a share of `scale`."""
    squares = (mean((errors / scale) ** 2) for errors in (new, old))
    first, second = (Estimate(*np.sqrt(np.clip([e.value, e.low, e.high], 0, None)).tolist(), n=e.n) for e in squares)  # type: ignore[misc]
    return less(first, second)
