"""Whether something other than the subject gives the label away, as a finding."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from glassnet.auditing.data_evidence import DataEvidence
from glassnet.auditing.wording import bar, figure
from glassnet.confounds.baseline import Guesses
from glassnet.confounds.clues import IN_WORDS, ONE_CLASS, Clue, find_clues, worst_first
from glassnet.confounds.survey import blind_skills, sample
from glassnet.confounds.views import Glances
from glassnet.confounds.words import Attribute, Words
from glassnet.data.photos import THUMBNAIL
from glassnet.errors import Unsupported
from glassnet.intervals import less
from glassnet.render.exhibits import Bars, Card, Exhibit, Gallery, Table, Tile
from glassnet.render.page import percent
from glassnet.results import Finding
from glassnet.status import Status, best, decide, worst

if TYPE_CHECKING:
    from glassnet.auditing.evidence import Evidence

SEES = {"border": "the outer 5% of each picture", "file": "each file's size and format"}
NAMES = {
    "border": "Border", "corners": "Corners", "file": "File facts",
    "histogram": "Colour histogram *", "grain": "Grain *", "thumbnail": "4×4 thumbnail *",
}  # fmt: skip
SAID = 0.5  # the gap from which a phrase is reported
LOST = 0.3  # of a model's skill, between its training images and a set without the confound
ADVICE = (
    "A model can score well here without learning the subject. Collect images in which this does not go with the "
    "class, and make them the test split. If it is rightly part of the answer, as when the whole picture is the "
    "subject, record that with --allow confound."
)


def confound(evidence: DataEvidence, threshold: float) -> Finding:
    survey, guesses = evidence.survey, evidence.survey.guesses()
    words, no_words = _words(evidence)
    attributes = words.attributes if words else []
    clues = find_clues(survey, attributes, threshold)
    open_clues = [clue for clue in clues if not clue.allowed_by(evidence.allowed)]
    allowed = clues[0].status != "ok" and open_clues[0].status == "ok"
    clues = clues if allowed else open_clues
    lead, said = clues[0], [a for a in attributes if decide(a.gap, SAID, tests=len(attributes)) == "problem"]
    raised = [clue for clue in clues if clue.status == lead.status != "ok"]
    status, summary = lead.status, _summary(evidence, guesses, raised, said)
    advice = ADVICE if status == "problem" else "Look at the pictures, and audit on more images of each class."
    if lead.whole_picture:
        advice = "If these are scenes or surfaces, record that with --allow background."
    if raised and evidence.with_model and (held := _held_out(evidence.with_model, words, clues)):
        status, summary = best([status, held[0]]), f"{summary} {held[1]}"
    classes = dict.fromkeys(clue.label for clue in raised if clue.label is not None)
    return Finding(
        status=status,
        **figure(lead.estimate),
        classes=tuple(evidence.data.classes[c] for c in classes if status == "problem"),
        summary=f"{summary} {no_words}".strip(),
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
            "views": {view: found.balanced_accuracy for view, found in guesses.items()},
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
        exhibits=_exhibits(evidence, guesses, worst_first(raised or clues[:1]), said),
    )


def _words(evidence: DataEvidence) -> tuple[Words | None, str]:
    """For photos, unless the user declines; else why there are none."""
    if not evidence.words or evidence.survey.usual_side <= THUMBNAIL:
        return None, ""
    from glassnet.confounds.siglip import Siglip

    try:
        return Words(evidence.survey, Siglip(evidence.device)), ""
    except Unsupported as reason:
        return None, f"The search for a cause in words was skipped: {reason}"


def _held_out(evidence: "Evidence", words: Words | None, clues: Sequence[Clue]) -> tuple[Status, str] | None:
    """Whether the scored split clears the model. Single images that a baseline gets wrong do not: they may have
    every other mark of their source. It takes a whole set on which each clue is near chance."""
    survey, scored, raised = evidence.survey, evidence.scored.data, [clue for clue in clues if clue.status != "ok"]
    if scored.splits[0] in survey.data.splits or not np.isin(survey.data.labels, scored.labels).all():
        return None
    glances = Glances.of(sample(scored, evidence.seed))
    skills = blind_skills(survey.guesses(glances))
    left = [decide(skills[c.view][c.label], c.threshold * 2 / 3) for c in raised if c.attribute is None]
    if words and "problem" not in left:
        phrases = {c.attribute: c.threshold for c in raised if c.attribute}
        left += [decide(a.gap, max(phrases.values()) * 2 / 3) for a in words.counted(list(phrases), glances.data)]
    split = scored.split_names()
    if set(left) != {"ok"}:
        has = "has it too" if "problem" in left else "may have it too"
        return "problem", f"The {split} split {has}, so its score cannot clear the model."
    seen = evidence.decode(survey.data, evidence.clf.frame)
    before, after = (
        Guesses(evidence.clf.score(seen).argmax(1), seen.data.labels),
        Guesses(evidence.predicted, evidence.labels),
    )
    # A model that has learned nothing loses nothing, so it must also keep some skill.
    status = worst(
        [decide(less(before.skills[None], after.skills[None]), LOST), decide(after.skills[None].below(1), 1 - LOST)]
    )
    outcome = {"ok": "holds there", "problem": "fails there", "inconclusive": "may not hold there"}[status]
    return status, (
        f"The {split} split is free of it, and the model {outcome}: it gets {percent(after.balanced_accuracy)} right, "
        f"against {percent(before.balanced_accuracy)} of its training images."
    )


def _summary(evidence: DataEvidence, guesses: dict[str, Guesses], raised: list[Clue], said: list[Attribute]) -> str:
    views = dict.fromkeys(clue.view for clue in raised if clue.attribute is None)
    sentences = [_baseline(evidence, guesses[view], [c for c in raised if c.view == view]) for view in list(views)[:2]]
    if not raised:
        sentences = [f"Nothing was found to give the label away. {_baseline(evidence, guesses['border'], [])}"]
        if evidence.survey.skills["border"][None].value < guesses["border"].skills[None].value - 0.2:
            sentences.append("The corners tell far less, so that is the subject reaching the edge.")
    shown = said or [clue.attribute for clue in raised if clue.attribute]
    for found in shown[:2]:
        inside, rest = map(percent, found.rates)
        sentences.append(
            f"{inside} of “{evidence.name(found.label)}” look like {found.phrase.whole}; {rest} of the rest."
        )
    border = next((clue for clue in raised if clue.tint), None)
    if border and border.whole_picture:
        sentences.append("No subject stands apart from the border, so the whole picture may be the subject.")
    elif border and border.tint and border.tint.words and not shown:
        name, tint = evidence.name(border.tint.label), border.tint
        where = "all over, as with a colour cast" if tint.all_over else "at the edge"
        sentences.append(f"Images of “{name}” are {tint.words} than the rest {where}.")
    return " ".join(sentences)


def _baseline(evidence: DataEvidence, guesses: Guesses, clues: list[Clue]) -> str:
    view = clues[0].view if clues else "border"
    opening = f"A model that sees only {SEES.get(view) or f'the column “{evidence.survey.columns[view].name}”'}"
    if not clues or any(clue.label is None for clue in clues):
        right, chance = percent(guesses.balanced_accuracy), percent(1 / len(guesses.recalls))
        return f"{opening} gets {right} right, where chance is {chance}."
    named, own = guesses.predicted == clues[0].label, guesses.labels == clues[0].label
    return (
        f"{opening} recognises {percent(named[own].mean())} of “{evidence.name(guesses.labels[own][0])}”, "
        f"and gives that name to {percent(named[~own].mean())} of the rest."
    )


def _exhibits(
    evidence: DataEvidence, guesses: dict[str, Guesses], clues: list[Clue], said: list[Attribute]
) -> list[Exhibit]:
    survey, view = evidence.survey, next((clue.view for clue in clues if clue.attribute is None), "border")
    flagged = {(clue.view, clue.label) for clue in clues if clue.status == "problem"}
    skills = {c: skill for c, skill in survey.skills[view].items() if c is not None}
    classes = sorted(skills, key=lambda c: -skills[c].value)
    named = next((clue.label for clue in clues if clue.label is not None), classes[0])
    overall = [bar(NAMES.get(v, v.capitalize()), g.skills[None], (v, None) in flagged) for v, g in guesses.items()]
    exhibits: list[Exhibit] = [
        _typical(evidence, view, list(dict.fromkeys([named, *classes]))[:12], shown=6 if flagged else 2),
        Bars(
            "Skill of each baseline",
            overall,
            "Those marked * see the subject's own colours or grain, and accuse nothing.",
        ),
    ]
    if len(classes) > 2:
        bars = [bar(evidence.name(c), skills[c], (view, c) in flagged) for c in classes[:60]]
        exhibits.append(Bars(f"{NAMES.get(view, view.capitalize())}: skill by class", bars))
    if said:
        rows = [[evidence.name(a.label), a.phrase.whole, *map(percent, a.rates)] for a in said]
        note = "SigLIP chose each phrase on some images; the rates are counted on others."
        exhibits.append(Table("In words", ["Class", "Looks like", "Its images", "Other images"], rows, note))
    return exhibits


def _typical(evidence: DataEvidence, view: str, classes: list[int], *, shown: int) -> Gallery:
    survey, cards = evidence.survey, []
    order = np.argsort(-survey.typicality(view), kind="stable")
    order = order[np.sort(np.unique(survey.shots[order], return_index=True)[1])]
    for label in classes:
        name, rows = evidence.name(label), order[survey.data.labels[order] == label]
        photos = map(evidence.whole_photo, survey.data.sources[rows[:4]])
        cards += [Card([Tile(photo, f"A typical image of class {name}.") for photo in photos], name)] * (len(rows) > 0)
    return Gallery("Typical images of each class", cards, "Those that the baseline is surest of.", shown=shown)
