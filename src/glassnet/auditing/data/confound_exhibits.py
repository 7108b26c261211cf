"""A confound in sentences and pictures."""

import numpy as np

from glassnet.auditing.data.evidence import DataEvidence
from glassnet.auditing.phrases import bar, joined, listed
from glassnet.render.exhibits import Bars, Card, Exhibit, Gallery, Table, Tile
from glassnet.render.page import percent
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.clues import Clue
from glassnet.shortcuts.confounds.words import Attribute

SEES = {"border": "the outer 5% of each picture", "file": "how each file was saved"}
NAMES = {
    "border": "Border", "corners": "Corners", "file": "File facts",
    "histogram": "Colour histogram *", "grain": "Grain *", "thumbnail": "4×4 thumbnail *",
}  # fmt: skip
FEW = 30  # images of a class, below which an undecided finding names it


def summary(evidence: DataEvidence, survey: Survey, raised: list[Clue], said: list[Attribute]) -> str:
    """`raised` are the clues of the worst status, unless that is `ok`."""
    views = list(dict.fromkeys(clue.view for clue in raised if clue.attribute is None))[:2]
    sentences = [_baseline(evidence, survey, [c for c in raised if c.view == view]) for view in views]
    border, proven = next((c for c in raised if c.tint), None), any(c.status == "problem" for c in raised)
    counts = np.bincount(survey.data.labels)
    few = [evidence.name(int(c)) for c in np.flatnonzero((counts > 0) & (counts < FEW))]
    if not raised:
        sentences = [f"No confound reaches the threshold. {_baseline(evidence, survey, [])}"]
        if survey.skills["border"][None].value < survey.guesses()["border"].skills[None].value - 0.2:
            sentences.append("The corners tell far less, so that is the subject reaching the edge.")
    elif not proven and few and max(c.estimate.value - c.threshold for c in raised) < 0:
        sentences = [f"There are too few images of {listed(few)} to rule out a confound."]
    elif not proven and not (border and border.whole_picture):
        sentences.insert(0, "These images can neither prove a confound nor rule one out.")
    if proven and "file" in views:
        sentences.insert(views.index("file") + 1, f"The classes differ in {joined(survey.telling_file_facts)}.")
    phrases = said or [clue.attribute for clue in raised if clue.attribute]
    for found in phrases[:2]:
        inside, rest = map(percent, found.rates)
        sentences.append(
            f"{inside} of “{evidence.name(found.label)}” look like {found.phrase.whole}; {rest} of the rest."
        )
    if border and border.whole_picture:
        sentences.append("No subject stands apart from the border, so the whole picture may be the subject.")
    elif proven and border and border.tint and border.tint.words and not phrases:
        where = "all over, as with a colour cast" if border.tint.all_over else "at the edge"
        sentences.append(
            f"Images of “{evidence.name(border.tint.label)}” are {border.tint.words} than the rest {where}."
        )
    if restating := survey.restating_columns:
        sentences.append(
            f"Left out, as only restating the label: the column{'s' * (len(restating) > 1)} {listed(restating)}."
        )
    return " ".join(sentences)


def _baseline(evidence: DataEvidence, survey: Survey, clues: list[Clue]) -> str:
    view = clues[0].view if clues else "border"
    guesses, sees = survey.guesses()[view], SEES.get(view) or f"the column “{survey.columns[view].name}”"
    opening = f"A model that sees only {sees}"
    if not clues or any(clue.label is None for clue in clues):
        right, chance = percent(guesses.balanced_accuracy), percent(1 / len(guesses.recalls))
        return f"{opening} gets {right} right, where chance is {chance}."
    named, own = guesses.predicted == clues[0].label, guesses.labels == clues[0].label
    return (
        f"{opening} recognises {percent(named[own].mean())} of “{evidence.name(guesses.labels[own][0])}”, "
        f"and gives that name to {percent(named[~own].mean())} of the rest."
    )


def exhibits(evidence: DataEvidence, survey: Survey, clues: list[Clue], said: list[Attribute]) -> list[Exhibit]:
    guesses, view = survey.guesses(), next((clue.view for clue in clues if clue.attribute is None), "border")
    flagged = {(clue.view, clue.label) for clue in clues if clue.status == "problem"}
    skills = {c: skill for c, skill in survey.skills[view].items() if c is not None}
    classes = sorted(skills, key=lambda c: -skills[c].value)
    named = next((clue.label for clue in clues if clue.label is not None), classes[0])
    overall = [bar(NAMES.get(v, v.capitalize()), g.skills[None], (v, None) in flagged) for v, g in guesses.items()]
    shown: list[Exhibit] = [
        _typical(evidence, survey, view, list(dict.fromkeys([named, *classes]))[:12], shown=6 if flagged else 2),
        Bars(
            "Skill of each baseline",
            overall,
            "Those marked * see the subject's own colours or grain, and accuse nothing.",
        ),
    ]
    if len(classes) > 2:
        bars = [bar(evidence.name(c), skills[c], (view, c) in flagged) for c in classes[:60]]
        shown.append(Bars(f"{NAMES.get(view, view.capitalize())}: skill by class", bars))
    if said:
        rows = [[evidence.name(a.label), a.phrase.whole, *map(percent, a.rates)] for a in said]
        note = "SigLIP chose each phrase on some images; the rates are counted on others."
        shown.append(Table("In words", ["Class", "Looks like", "Its images", "Other images"], rows, note))
    return shown


def _typical(evidence: DataEvidence, survey: Survey, view: str, classes: list[int], *, shown: int) -> Gallery:
    cards = []
    order = np.argsort(-survey.typicality(view), kind="stable")
    order = order[np.sort(np.unique(survey.shots[order], return_index=True)[1])]
    for label in classes:
        name, rows = evidence.name(label), order[survey.data.labels[order] == label]
        photos = map(evidence.whole_photo, survey.data.sources[rows[:4]])
        cards += [Card([Tile(photo, f"A typical image of class {name}.") for photo in photos], name)] * (len(rows) > 0)
    return Gallery("Typical images of each class", cards, "Those that the baseline is surest of.", shown=shown)
