"""Each way in which the data may give a label away, judged."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core.intervals import Estimate
from glassnet.core.status import WORST_FIRST, Status, decide
from glassnet.shortcuts.confounds.baseline import Skills
from glassnet.shortcuts.confounds.colours import Tint, border_tint
from glassnet.shortcuts.confounds.survey import Survey
from glassnet.shortcuts.confounds.words import Attribute

THRESHOLD = 0.45  # the skill of a blind baseline. Ordinary photos reach about half of this.
# One class may stand out further by nature; so may a phrase, since the subject sways SigLIP.
ONE_CLASS, IN_WORDS = 3 / 2, 4 / 3


@dataclass(frozen=True, eq=False)
class Clue:
    view: str  # a blind baseline's, or "words"
    label: int | None  # None for all the classes together
    estimate: Estimate
    threshold: float
    status: Status = "inconclusive"
    attribute: Attribute | None = None
    tint: Tint | None = None
    cues: frozenset[str] = frozenset()  # allowing one of these makes it rightful
    whole_picture: bool = False  # it is in the border, but no subject stands apart from that

    def allowed_by(self, allowed: Collection[str]) -> bool:
        return not self.cues.isdisjoint(allowed)


def find_clues(survey: Survey, attributes: Sequence[Attribute], threshold: float) -> list[Clue]:
    """Worst first, and strongest first among those of one status."""
    clues = [
        Clue(view, label, skill, min(threshold * (1 if label is None else ONE_CLASS), 1))
        for view in ("border", "file", *survey.columns)
        for label, skill in survey.skills[view].items()
    ]
    for found in attributes:
        cues = frozenset(filter(None, [found.phrase.cue]))
        clues.append(Clue("words", found.label, found.gap, min(threshold * IN_WORDS, 1), attribute=found, cues=cues))
    clues = [
        replace(c, status=decide(c.estimate, c.threshold, chance=c.threshold / 2, tests=len(clues))) for c in clues
    ]
    borders = _explained(survey, [clue for clue in clues if clue.view == "border" and clue.status != "ok"])
    return worst_first([*borders, *(clue for clue in clues if clue.view != "border" or clue.status == "ok")])


def worst_first(clues: Iterable[Clue]) -> list[Clue]:
    return sorted(
        clues, key=lambda clue: (WORST_FIRST.index(clue.status), -clue.estimate.value / max(clue.threshold, 1e-9))
    )


def _explained(survey: Survey, borders: list[Clue]) -> list[Clue]:
    """What a telling border looks like. That of all the classes together is read off the most telling one."""
    if not borders:
        return []
    skills: Skills = survey.skills["border"]
    leader = max((c for c in skills if c is not None), key=lambda c: skills[c].value)
    colours, found = survey.glances.thumbnails.astype(np.float32) / 255, []
    for clue in borders:
        tint = border_tint(colours, survey.data.labels, leader if clue.label is None else clue.label)
        clue = replace(clue, tint=tint, cues=frozenset(["background"] + ["colour"] * tint.all_over))
        found.append(replace(clue, status="inconclusive", whole_picture=True) if survey.is_all_subject else clue)
    return found
