"""Which of a multi-label or regression model's outputs each of the data's columns is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from glassnet.core.errors import InputError, some
from glassnet.core.progress import note
from glassnet.data import Data, Dataset, ImageStore, read_data
from glassnet.data.kinds import as_kind, in_order, questions
from glassnet.models.classifier.class_order import CONFIRMING, SAMPLE
from glassnet.models.classifier.classifier import Classifier
from glassnet.models.classifier.preprocess_check import check_preprocess


def match_kinds(clf: Classifier, data: Dataset) -> tuple[Classifier, Dataset]:
    """The model and the data as one kind; and unless that is classes, with the data's columns in the model's order.
    The data decides where the model has not said what its outputs are."""
    if not clf.kind_is_known:
        measured = data.kind == "regression" or (data.may_be_numbers and clf.units == 1)
        if data.kind == "multi-label" or (measured and clf.units in (1, len(data.classes))):
            clf = clf.read_as("regression" if measured else "multi-label")
    data = as_kind(data, clf.kind)
    if clf.kind == "classes":
        return clf, data
    note(data.describe())
    data = _in_the_models_order(clf, data)
    clf.check_depth(data.sources)
    clf.announce()
    if clf.unchecked and len(data) >= CONFIRMING:
        evenest = min(questions(data), key=lambda question: abs(question.of(data).labels.mean() - 0.5))
        check_preprocess(clf.asked(evenest), evenest.of(data))
        clf.unchecked = False
    return clf, data


def read_for(
    clf: Classifier | None, data: Data, *, target: str | Sequence[str] | None = None, **options: Any
) -> Dataset:
    """`read_data`; where a manifest has no column of labels, those that are named after the model's outputs serve."""
    try:
        return read_data(data, target=target, **options)
    except InputError:
        if target is None and clf is not None and clf.named and clf.kind != "classes":
            with suppress(InputError):
                return read_data(data, target=clf.classes, **options)
        raise


def _in_the_models_order(clf: Classifier, data: Dataset) -> Dataset:
    found: dict[int | None, int] = {clf.class_index.find(name): column for column, name in enumerate(data.classes)}
    if all(name.isdecimal() and int(name) < clf.units for name in data.classes) and found.keys() == {None}:
        found = {int(name): column for column, name in enumerate(data.classes)}
    if found.keys() != {None}:
        others = [
            column
            for column in range(len(data.classes))
            if column not in {v for k, v in found.items() if k is not None}
        ]
        if others:  # they may still be groups or confounds
            note(f"The model has no output named {some(data.classes[column] for column in others)}.")
        columns = {data.classes[c]: np.array([f"{v:g}" for v in data.truths[:, c]], dtype=object) for c in others}
        data = replace(data, columns={**data.columns, **columns})
        return in_order(data, clf.classes, [found.get(output) for output in range(clf.units)])
    if clf.units != len(data.classes) or (clf.named and clf.units > 1):
        raise InputError(
            f"The model's {clf.units} outputs are {some(clf.classes)}, but '{data.origin}' has {some(data.classes)}. "
            "Give the outputs' names, in order, with --classes."
        )
    if clf.units > 1:
        note(f"The model's outputs have no names. Taking them in this order: {', '.join(data.classes)}.")
        _check_order(clf, data)
    return data


def _check_order(clf: Classifier, data: Dataset) -> None:
    """By how each output goes with each column. Chance moves a correlation by about one over the root of n."""
    from scipy.stats import rankdata

    sample = ImageStore.of(data[data.shuffled_rows(0)[:SAMPLE]], clf.frame)
    ranks = (rankdata(x, axis=0, nan_policy="omit") for x in (clf.score(sample), sample.data.truths))
    centred = (np.ma.masked_invalid(each) for each in ranks)
    said, truths = (((x - x.mean(0)) / (x.std(0) + 1e-9)).filled(0) for x in centred)
    alike = said.T @ truths / len(sample)
    outputs, columns = linear_sum_assignment(alike, maximize=True)
    gains = (alike[outputs, columns] - alike.diagonal())[outputs != columns]
    if len(gains) and gains.mean() > max(4 / len(sample) ** 0.5, 0.3):
        raise InputError(
            "The model's outputs clearly fit the data's columns better in another order. If that is how it was "
            f"trained, add: --classes '{','.join(data.classes[column] for column in columns)}'"
        )
