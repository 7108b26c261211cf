"""How often the model is right, class by class."""

import numpy as np

from glassnet.auditing.evidence import Evidence
from glassnet.auditing.wording import bar, count, figure, listed
from glassnet.intervals import Estimate
from glassnet.render.exhibits import Bars, Card, Exhibit, Gallery, Matrix, Table
from glassnet.render.page import percent
from glassnet.render.pictures import short
from glassnet.results import Finding
from glassnet.results.report import Status

ENOUGH = 20  # images from which a recall is taken at its word, even if its interval holds the threshold
MATRIX_CLASSES = 12


def accuracy(evidence: Evidence, threshold: float) -> Finding:
    result = evidence.evaluation
    recalls = dict(sorted(result.recalls.items(), key=lambda item: (item[1].value, item[1].high)))
    weak = [name for name, recall in recalls.items() if _below(recall, threshold)]
    unsure = [name for name, recall in recalls.items() if recall.n < ENOUGH and recall.low < threshold <= recall.high]
    summary = f"The model gets {percent(result.accuracy)} of {count(len(result.labels), 'image')} right"
    status: Status = "problem"
    if weak:
        summary += (
            f", but misses most of {listed([short(name) for name in weak])}."
            if threshold <= 0.5
            else f", but under {percent(threshold)} of {listed([short(name) for name in weak])}."
        )
        advice = "Look at the mistakes below for wrong labels, then add training images of the weak classes."
    elif _below(result.overall, threshold):
        summary, advice = (summary + ".", "Check the class names and the preprocessing (--size, --mean, --std) first.")
    elif unsure:
        status, advice = "inconclusive", f"Audit on at least {ENOUGH} images of each class."
        summary += f"; {count(len(unsure), 'class has', 'classes have')} too few images to judge."
    else:
        name, recall = next(iter(recalls.items()))
        status, advice = "ok", ""
        summary += f"; its weakest class, “{short(name)}”, gets {percent(recall.value)}." if recall.value < 1 else "."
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
            if key in ("balanced_accuracy", "majority_baseline", "per_class", "confusions")
        },
        exhibits=[
            *_mistakes(evidence),
            Bars("Recall by class, weakest first", bars, note, threshold),
            *_confusions(evidence),
        ],
    )


def _below(recall: Estimate, threshold: float) -> bool:
    return recall.high < threshold or (recall.n >= ENOUGH and recall.value < threshold)


def _mistakes(evidence: Evidence) -> list[Exhibit]:
    wrong = np.flatnonzero(evidence.predicted != evidence.labels)
    cards = []
    for row in wrong[np.argsort(-evidence.confidence[wrong], kind="stable")][:12]:
        label = evidence.labels[row]
        tile = evidence.tile(
            evidence.photo(row),
            f"labelled {evidence.name(label)}",
            label,
            evidence.predicted[row],
            evidence.confidence[row],
        )
        cards.append(Card([tile], source=evidence.scored.data.names[row]))
    return [Gallery("The most confident mistakes", cards)] if cards else []


def _confusions(evidence: Evidence) -> list[Exhibit]:
    present = np.union1d(evidence.labels, evidence.predicted)
    if len(present) <= MATRIX_CLASSES:
        counts = [[int(np.sum((evidence.labels == a) & (evidence.predicted == b))) for b in present] for a in present]
        return [
            Matrix(
                "Confusions", [evidence.name(c) for c in present], counts, "The label runs down, the prediction across."
            )
        ]
    rows = [[short(c["label"]), short(c["predicted"]), str(c["count"])] for c in evidence.evaluation.confusions(10)]
    return [Table("The commonest confusions", ["Label", "Predicted", "Images"], rows)] if rows else []
