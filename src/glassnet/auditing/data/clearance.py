"""Whether a scored split clears a model of the confound in its training data.

Single images that a baseline gets wrong do not: they may have every other mark of their source. It takes a whole set
on which each clue is near chance, and the model holds.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glassnet.core.intervals import Estimate, less
from glassnet.core.status import Status, decide, worst
from glassnet.render.page import percent
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.baseline import Guesses
from glassnet.shortcuts.confounds.clues import Clue
from glassnet.shortcuts.confounds.survey import blind_skills
from glassnet.shortcuts.confounds.words import Words

if TYPE_CHECKING:
    from glassnet.auditing.model.evidence import Evidence

NEAR_CHANCE = 2 / 3  # of a clue's threshold
LOST = 0.3  # of a model's skill, between its training images and a set without the confound


class Clearance(NamedTuple):
    status: Status
    told: str
    left: Estimate  # of the clues, the strongest on the scored split


def clearing(
    evidence: "Evidence", survey: Survey, words: Words | None, clues: Sequence[Clue], confounded: bool
) -> Clearance | None:
    """None if there is no split to try. One that is `confounded` in its own right clears nothing."""
    tested, raised = evidence.scored_survey, [clue for clue in clues if clue.status != "ok"]
    if tested is None or tested is survey or not np.isin(survey.data.labels, tested.data.labels).all():
        return None
    split = f"The {tested.data.split_names()} split"
    if confounded:
        return Clearance(
            "problem", f"{split} is confounded too, so its score cannot clear the model.", raised[0].estimate
        )
    skills = blind_skills(survey.guesses(tested.glances))
    left = [(skills[c.view][c.label], c.threshold) for c in raised if c.attribute is None]
    if words and (phrases := {c.attribute: c.threshold for c in raised if c.attribute}):
        limit = max(phrases.values())
        left += [(a.gap, limit) for a in words.counted(list(phrases), tested.data, NEAR_CHANCE * limit)]
    strongest = max((estimate for estimate, _ in left), key=lambda estimate: estimate.high)
    if (free := worst(decide(estimate, NEAR_CHANCE * threshold) for estimate, threshold in left)) != "ok":
        figure = f"{percent(max(strongest.value, 0))} above chance, and perhaps {percent(strongest.high)}"
        more = " More images there would settle it." * (free == "inconclusive")
        return Clearance(
            "problem", f"{split} cannot clear the model, as the confound stands there at {figure}.{more}", strongest
        )
    seen = evidence.decode(survey.data, evidence.clf.frame)
    before, after = (
        Guesses(evidence.clf.score(seen).argmax(1), seen.data.labels),
        Guesses(evidence.predicted, evidence.labels),
    )
    # A model that has learned nothing loses nothing, so it must also keep some skill.
    skill = after.skills[None]
    status = worst([decide(less(before.skills[None], skill), LOST), decide(skill.below(1), 1 - LOST)])
    outcome = {"ok": "holds there", "problem": "fails there", "inconclusive": "may not hold there"}[status]
    told = (
        f"{split} is free of it, and the model {outcome}: it gets {percent(after.balanced_accuracy)} right, "
        f"against {percent(before.balanced_accuracy)} of its training images."
    )
    return Clearance(status, told, strongest)
