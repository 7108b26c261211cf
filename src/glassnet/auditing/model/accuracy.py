"""How often the model is right, class by class."""

import numpy as np

from glassnet.auditing.phrases import bar, count, figure, listed
from glassnet.auditing.report import Finding
from glassnet.auditing.scorecard import Scorecard
from glassnet.core.intervals import Estimate
from glassnet.core.status import Status, decide, worst
from glassnet.render.exhibits import Bars, Exhibit, Matrix, Table
from glassnet.render.page import percent
from glassnet.render.pictures import short

MATRIX_CLASSES = 12


def accuracy(evidence: Scorecard, threshold: float) -> Finding:
    result, units = evidence.evaluation, f"{evidence.unit}s"
    recalls = dict(sorted(result.recalls.items(), key=lambda item: (item[1].value, item[1].high)))
    judged = {name: _judged(recall, threshold, len(recalls) + 1) for name, recall in recalls.items()}
    weak, unsure = ([name for name in judged if judged[name] == status] for status in ("problem", "inconclusive"))
    status = worst([_judged(result.overall, threshold, len(recalls) + 1), *judged.values()])
    summary = f"The model gets {percent(result.accuracy)} of {count(len(result.labels), evidence.unit)} right"
    if weak:
        summary += (
            f", but misses most of {listed([short(name) for name in weak])}."
            if threshold <= 0.5
            else f", but under {percent(threshold)} of {listed([short(name) for name in weak])}."
        )
        advice = f"Look at the mistakes below for wrong labels, then add training {units} of the weak classes."
    elif status == "problem":
        preparing = " and the preprocessing (--size, --mean, --std)" * (evidence.unit == "image")
        summary, advice = summary + ".", f"Check the class names{preparing} first."
    elif status == "inconclusive":
        advice = f"Audit on more {units} of each class."
        summary += f"; {count(len(unsure), 'class has', 'classes have')} too few {units} to judge." if unsure else "."
    else:
        name, recall = next(iter(recalls.items()))
        advice = ""
        summary += f"; its weakest class, “{short(name)}”, gets {percent(recall.value)}." if recall.value < 1 else "."
    if lost := evidence.unreadable_classes:
        summary += f" No image of {listed([short(name) for name in lost])} could be read."
        status, advice = worst([status, "inconclusive"]), f"{advice} Replace the unreadable files.".strip()
    note = (
        f"Balanced accuracy, the mean of these, is {percent(result.balanced_accuracy)}. Always naming the "
        f"commonest class would score {percent(result.majority_baseline)}."
    )
    bars = [bar(short(name), recall, name in weak) for name, recall in list(recalls.items())[:100]]
    return Finding(
        status=status,
        **figure(result.overall),
        classes=tuple(weak),
        summary=summary,
        advice=advice,
        measure="Accuracy",
        rule=f"A problem if any class is recalled less than {percent(threshold)} of the time.",
        split=result.split,
        details={
            key: value
            for key, value in result.to_dict().items()
            if key in ("balanced_accuracy", "majority_baseline", "auc", "per_class", "confusions")
        }
        | {"examples": evidence.examples(np.flatnonzero(evidence.predicted != evidence.labels))},
        exhibits=[
            *_mistakes(evidence),
            Bars("Recall by class, weakest first", bars, note, threshold),
            *_confusions(evidence),
        ],
    )


def _judged(recall: Estimate, threshold: float, tests: int) -> Status:
    """By the share that is missed. A few misses come by chance to any class, so it must surely be half of the limit."""
    return decide(recall.below(1), 1 - threshold + 1e-9, chance=(1 - threshold) / 2, tests=tests)


def _mistakes(evidence: Scorecard) -> list[Exhibit]:
    wrong = np.flatnonzero(evidence.predicted != evidence.labels)
    surest = wrong[np.argsort(-evidence.confidence[wrong], kind="stable")][:12]
    return [evidence.show("The most confident mistakes", surest)] if len(wrong) else []


def _confusions(evidence: Scorecard) -> list[Exhibit]:
    present = np.union1d(evidence.labels, evidence.predicted)
    if len(present) <= MATRIX_CLASSES:
        counts = [[int(np.sum((evidence.labels == a) & (evidence.predicted == b))) for b in present] for a in present]
        return [
            Matrix(
                "Confusions", [evidence.name(c) for c in present], counts, "The label runs down, the prediction across."
            )
        ]
    rows = [[short(c["label"]), short(c["predicted"]), str(c["count"])] for c in evidence.evaluation.confusions(10)]
    return [Table("The commonest confusions", ["Label", "Predicted", "Count"], rows)] if rows else []
