"""Which of the model's classes each of the data's classes is."""

import re

import numpy as np

from glassnet.core.errors import InputError, closest, some
from glassnet.core.intervals import proportion
from glassnet.core.progress import note
from glassnet.data import Dataset, ImageStore
from glassnet.data.kinds import as_kind
from glassnet.data.labels import in_natural_order
from glassnet.models.classifier.classifier import Classifier
from glassnet.models.classifier.preprocess_check import check_preprocess

CONFIRMING = 100  # images on which a preprocessing has stood, after which it is not checked again
SAMPLE = 200  # images that decide between two orders


def match_classes(clf: Classifier, data: Dataset, *, scoring: bool = False) -> Dataset:
    """The data with the model's class numbers. By name where the model has names; else by order, checked.
    Labels also check a preprocessing that did not come with the weights."""
    clf.require_classes("This command")
    data = as_kind(data, "classes")
    clf.check_depth(data.sources)
    found = data.describe()
    if scoring:  # a class that is not scored need not be the model's
        data = data[np.isin(data.labels, data.scored().labels)]
    matched = _by_name(clf, data) if clf.named else _by_order(clf, data)
    note(found)
    clf.announce()
    if clf.unchecked:
        check_preprocess(clf, matched)
        clf.unchecked = len(matched) < CONFIRMING
    return matched


def _by_name(clf: Classifier, data: Dataset) -> Dataset:
    used = np.unique(data.labels)
    found = {i: clf.class_index.find(data.classes[i]) for i in used}
    unknown = [data.classes[i] for i, match in found.items() if match is None]
    if not unknown:
        return data.relabelled(clf.classes, [found.get(i) or 0 for i in range(len(data.classes))])
    if len(unknown) == len(used) and _are_indices(data, clf):
        numbered = data.relabelled(clf.classes, [int(name) for name in data.classes])
        labels, predicted = _sample(clf, numbered)
        if proportion(labels == predicted).low > 1 / len(clf.classes):  # or the numbers mean something else
            note(f"Reading the labels as class numbers: {_listed(clf.classes)}.")
            return numbered
    raise InputError(
        f"'{data.origin}' has the class{'es' * (len(unknown) > 1)} {some(unknown)}, but the model's are "
        f"{some(clf.classes)}.{closest(unknown[0], clf.classes)} Rename the data's classes to match, "
        "or give the model's names with --classes."
    )


def _by_order(clf: Classifier, data: Dataset) -> Dataset:
    count = len(clf.classes)
    orders = [tuple(clf.classes)] if _are_indices(data, clf) else []
    if len(data.classes) == count:
        orders += [data.classes, tuple(sorted(data.classes)), in_natural_order(data.classes)]
        orders += [tuple(sorted(data.classes, key=key)) for key in (str.casefold, _numbers_by_value)]
    if not orders:
        raise InputError(
            f"The model has {count} classes and no names for them, but '{data.origin}' has "
            f"{len(data.classes)}: {some(data.classes)}. Give the model's names, in order, with --classes."
        )
    first, *others = dict.fromkeys(orders)
    note(f"The model has no class names. Taking them in this order: {_listed(first)}.")
    if others:
        labels, predicted = _sample(clf, data)
        right = [_positions(data, order)[labels] == predicted for order in (first, *others)]
        for order, hits in zip(others, right[1:], strict=True):
            if proportion(hits).low > proportion(right[0]).high:
                raise InputError(
                    f"In that order the model gets {right[0].mean():.0%} right, "
                    "but in another usual order it gets "
                    f"{hits.mean():.0%}. If that is how it was trained, add: --classes '{','.join(order)}'"
                )
    return data.relabelled(first, _positions(data, first).tolist())


def _are_indices(data: Dataset, clf: Classifier) -> bool:
    return all(name.isdecimal() and int(name) < len(clf.classes) for name in data.classes)


def _positions(data: Dataset, order: tuple[str, ...]) -> np.ndarray:
    position = {name: i for i, name in enumerate(order)}
    return np.array([position[name] if name in position else int(name) for name in data.classes])


def _numbers_by_value(name: str) -> list[str]:
    """Sorts `class2` before `class10`."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _sample(clf: Classifier, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    sample = ImageStore.of(data[data.shuffled_rows(0)[:SAMPLE]], clf.frame)
    return sample.data.labels, clf.score(sample).argmax(1)


def _listed(classes: tuple[str, ...]) -> str:
    return ", ".join(f"{i} = {name}" for i, name in enumerate(classes[:12])) + ", ..." * (len(classes) > 12)
