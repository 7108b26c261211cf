"""The labels that are likeliest to be wrong."""

import numpy as np

from glassnet.auditing.model.evidence import Evidence
from glassnet.auditing.phrases import count, examples, figure
from glassnet.auditing.report import Finding
from glassnet.auditing.scorecard import blocks
from glassnet.core.intervals import proportion
from glassnet.core.status import decide
from glassnet.render.exhibits import Card, Gallery
from glassnet.render.page import percent
from glassnet.render.pictures import picture
from glassnet.shortcuts.confounds.clues import THRESHOLD, find_clues
from glassnet.shortcuts.cues.registry import CONFOUND

LISTED = 10_000
COMPETENT = 0.6  # the least recall of a model that may judge labels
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
    rate, running = proportion(differs[:half], of=len(order)), differs.cumsum() / np.arange(1, len(order) + 1)
    reach = np.flatnonzero(running <= RISE * rate.value)[-1] + 1
    flagged = order[:reach][differs[:reach]]
    summary = (
        f"The model firmly contradicts {count(len(flagged), 'label')} of {len(order):,}; "
        f"it disagrees with {percent(rate.value)} of those that it is surest about."
    )
    status = decide(rate, threshold, chance=threshold / 2)
    advice = "Look at these images: either the label or the model is wrong. The JSON report lists them all."
    if status == "problem" and (doubt := _unfit_to_judge(evidence, data.labels, predicted, len(flagged))):
        status, summary = "inconclusive", f"{summary} {doubt}"
    elif status == "inconclusive":
        summary += " That is too few images to judge."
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
            "if the model is fit to judge: good on every class, and not led by a shortcut."
        ),
        split=data.split_names(),
        details={
            "examples": examples(data, flagged, predicted[flagged]),
            "flagged": [
                {
                    "image": str(data.names[r]),
                    "label": data.classes[data.labels[r]],
                    "predicted": data.classes[predicted[r]],
                }
                for r in flagged[:LISTED]
            ],
        },
        exhibits=[Gallery("The likeliest wrong labels", cards, shown=6)] if cards else [],
    )


def _unfit_to_judge(evidence: Evidence, labels: np.ndarray, predicted: np.ndarray, firm: int) -> str:
    """Why the model's firm answers may be its own mistakes; empty if there is no such reason."""
    right = predicted == labels
    weak = any(proportion(right[labels == c]).high < COMPETENT for c in np.unique(labels))
    if weak or proportion(right).low < COMPETENT or firm < (~right).sum() / 2:
        return "It errs too often itself to tell whether the labels do."
    clues = (clue for clue in find_clues(evidence.survey, [], THRESHOLD) if not clue.allowed_by(evidence.allowed))
    cues = (name for name in evidence.diagnosis.names if name not in evidence.allowed)
    confounded = CONFOUND not in evidence.allowed and any(clue.status == "problem" for clue in clues)
    if confounded or any(evidence.diagnosis.of(name).status == "problem" for name in cues):
        return "But it may be following a shortcut, and then these are the images that go against that."
    return ""
