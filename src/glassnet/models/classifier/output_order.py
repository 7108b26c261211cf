"""Which of a multi-label or regression model's outputs each of the data's columns is."""

from glassnet.core.errors import InputError, some
from glassnet.core.progress import note
from glassnet.data import Dataset
from glassnet.data.kinds import as_kind, in_order, questions
from glassnet.models.classifier.class_order import CONFIRMING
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


def _in_the_models_order(clf: Classifier, data: Dataset) -> Dataset:
    found = {clf.class_index.find(name): column for column, name in enumerate(data.classes)}
    if clf.named and found.keys() != {None}:
        if lacking := [name for name in data.classes if clf.class_index.find(name) is None]:
            note(f"Passed over, as the model has no output of that name: {some(lacking)}.")
        return in_order(data, clf.classes, [found.get(output) for output in range(clf.units)])
    if clf.units != len(data.classes) or (clf.named and clf.units > 1):
        raise InputError(
            f"The model's {clf.units} outputs are {some(clf.classes)}, but '{data.origin}' has {some(data.classes)}. "
            "Give the outputs' names, in order, with --classes."
        )
    if clf.units > 1:
        note(f"The model's outputs have no names. Taking them in this order: {', '.join(data.classes)}.")
    return data
