"""Whether something other than the subject gives the label away, as a finding."""

from dataclasses import asdict

import numpy as np

from glassnet.auditing.data.clearance import clearing
from glassnet.auditing.data.confound_exhibits import SEES, exhibits, summary
from glassnet.auditing.data.evidence import DataEvidence
from glassnet.auditing.phrases import figure
from glassnet.auditing.report import Finding
from glassnet.core.status import best, decide
from glassnet.render.page import percent
from glassnet.shortcuts.confounds.clues import IN_WORDS, ONE_CLASS, find_clues
from glassnet.shortcuts.confounds.words import SAID, words_for

ADVICE = (
    "A model can score well here without learning the subject. Collect images in which this does not go with the "
    "class, and make them the test split. If it is rightly part of the answer, as when the whole picture is the "
    "subject, record that with --allow confound."
)


def confound(evidence: DataEvidence, threshold: float) -> Finding:
    survey, tested, opening = evidence.survey, evidence.scored_survey, ""
    words, no_words = words_for(survey, evidence.device, wanted=evidence.words)
    attributes = words.attributes if words else []
    clues = find_clues(survey, attributes, threshold)
    # A scored split has few sources of each class, so only all its classes together are judged.
    inflating = (
        [c for c in find_clues(tested, [], threshold) if c.label is None and c.status == "problem"] if tested else []
    )
    if tested and inflating and not any(c.status == "problem" for c in clues):
        survey, clues, attributes = tested, inflating + [c for c in clues if c.status == "ok"], []
        opening = f"The {tested.data.split_names()} split is confounded, so its score may flatter a model. "
    open_clues = [clue for clue in clues if not clue.allowed_by(evidence.allowed)]
    allowed = clues[0].status != "ok" and all(clue.status == "ok" for clue in open_clues)
    clues = clues if allowed else open_clues
    lead, said = clues[0], [a for a in attributes if decide(a.gap, SAID, tests=len(attributes)) == "problem"]
    raised = [clue for clue in clues if clue.status == lead.status != "ok"]
    status, estimate, told = lead.status, lead.estimate, opening + summary(evidence, survey, raised, said)
    advice = ADVICE if status == "problem" else "Look at the pictures, and audit on more images of each class."
    if lead.whole_picture:
        advice = "If these are scenes or surfaces, record that with --allow background."
    elif lead.view == "file" and status == "problem":
        advice = "Save every class's images alike, and check that they do not come from different sources."
    if (
        raised
        and evidence.with_model
        and (held := clearing(evidence.with_model, survey, words, clues, bool(inflating)))
    ):
        status, told = best([status, held.status]), f"{told} {held.told}"
        estimate = held.left if status == "ok" else estimate
    classes = dict.fromkeys(clue.label for clue in raised if clue.label is not None)
    return Finding(
        status=status,
        **figure(estimate),
        classes=tuple(evidence.data.classes[c] for c in classes if status == "problem"),
        summary=f"{told} {no_words}".strip(),
        advice=advice * (status != "ok"),
        measure="Gap in a phrase's rate" if lead.attribute else "Skill without the subject",
        rule=(
            f"Skill is 0% at chance and 100% if perfect. A problem if the border, the file facts or a column reach "
            f"{percent(threshold)}, or {percent(min(ONE_CLASS * threshold, 1))} for one class; or if a phrase fits "
            f"{percent(min(IN_WORDS * threshold, 1))} more of one class's images than of the others'."
        ),
        split=survey.data.split_names(),
        allowed=allowed,
        details={
            "views": {view: found.balanced_accuracy for view, found in survey.guesses().items()},
            "chance": 1 / len(np.unique(survey.data.labels)),
            "by_class": {
                view: {evidence.data.classes[c]: asdict(skill) for c, skill in skills.items() if c is not None}
                for view, skills in survey.skills.items()
                if view in SEES or view in survey.columns
            },
            "attributes": [
                {
                    "class": evidence.data.classes[a.label],
                    "phrase": a.phrase.text,
                    "rate": a.rates[0],
                    "rest": a.rates[1],
                }
                for a in said
            ],
            "words": words is not None,
            "cleared": bool(raised) and status == "ok",
        },
        exhibits=exhibits(evidence, survey, raised or clues[:1], said),
    )
