"""The labels that are likeliest to be wrong."""

import numpy as np

from glassnet.auditing.evidence import Evidence
from glassnet.auditing.graded import blocks
from glassnet.auditing.wording import count, figure
from glassnet.intervals import proportion
from glassnet.render.exhibits import Card, Gallery
from glassnet.render.page import percent
from glassnet.render.pictures import picture
from glassnet.results import Finding
from glassnet.results.report import Status

ENOUGH, LISTED = 30, 10_000
RISE = 1.15  # flagging goes on to less sure answers while the rate of disagreement stays within this factor


def labels(evidence: Evidence, threshold: float) -> Finding:
    """A model's own mistakes gather where it is unsure. Wrong labels are as common where it is sure."""
    images, logits = evidence.scored, evidence.logits
    if evidence.thorough and len(evidence.data) > len(evidence.data.scored()):
        images = evidence.decode(evidence.data, evidence.clf.frame)
        logits = evidence.clf.score(images)
    data, predicted = images.data, logits.argmax(1)
    margins = np.concatenate([np.diff(np.partition(part, -2)[:, -2:])[:, 0] for part in blocks(logits)])
    order = np.argsort(-margins, kind="stable")  # surest first
    differs, half = (predicted != data.labels)[order], (len(order) + 1) // 2
    rate, running = proportion(differs[:half]), differs.cumsum() / np.arange(1, len(order) + 1)
    reach = np.flatnonzero(running <= RISE * rate.value)[-1] + 1
    flagged = order[:reach][differs[:reach]]
    summary = (
        f"The model firmly contradicts {count(len(flagged), 'label')} of {len(order):,}; "
        f"it disagrees with {percent(rate.value)} of those that it is surest about."
    )
    status: Status = "ok"
    advice = "Look at these images: either the label or the model is wrong. The JSON report lists them all."
    if rate.value >= threshold and len(flagged) >= max(differs.sum() / 2, 3):
        status = "problem"
    elif rate.value >= threshold:
        status, summary = "inconclusive", summary + " It errs too often itself to tell whether the labels do."
    elif rate.n < ENOUGH:
        status, summary = "inconclusive", summary + " That is too few images to judge."
    cards = []
    for row in flagged[:24]:
        image, label = picture(images.pixels(row[None])[0].numpy()), data.labels[row]
        cards.append(
            Card(
                [evidence.tile(image, f"labelled {evidence.name(label)}", label, predicted[row])],
                source=data.names[row],
            )
        )
    return Finding(
        status=status,
        **figure(rate),
        summary=summary,
        advice=advice * bool(cards),
        measure="Sure answers against the label",
        rule=(
            f"Counted in the surer half of the answers. A problem from {percent(threshold)}, "
            "if most disagreements are firm ones."
        ),
        split=data.split_names(),
        details={
            "flagged": [
                {
                    "image": str(data.names[r]),
                    "label": data.classes[data.labels[r]],
                    "predicted": data.classes[predicted[r]],
                }
                for r in flagged[:LISTED]
            ]
        },
        exhibits=[Gallery("The likeliest wrong labels", cards, shown=6)] if cards else [],
    )
