"""The tests of the cues on one model, each run once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.cues.background import Background
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.cues.custom import Custom
from glassnet.shortcuts.cues.registry import CUES, THRESHOLD, Edit
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.reliance import Reliance, measure_reliance

ACCOUNTS = 0.75  # of the background's share


@dataclass(frozen=True, eq=False)
class Diagnosis:
    pool: Pool
    survey: Survey
    edits: Mapping[str, Edit] = field(default_factory=dict)  # the user's own cues
    thorough: bool = False  # no test stops early
    _done: dict[tuple[str, float], Reliance] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*self.edits, *CUES]

    def cue(self, name: str) -> Cue:
        return (
            Custom(name, self.edits[name], self.pool)
            if name in self.edits
            else CUES[name].learn(self.pool, self.survey)
        )

    def of(self, name: str, threshold: float = THRESHOLD) -> Reliance:
        if (name, threshold) not in self._done:
            self._done[name, threshold] = self._untangled(self._tested(self.cue(name), threshold), threshold)
        return self._done[name, threshold]

    def _tested(self, cue: Cue, threshold: float) -> Reliance:
        """No interval covers the error of a draft, which can nearly double a share. So a draft can only clear a cue,
        and only at half of the threshold."""
        draft = None if self.thorough else cue.draft()
        if draft and (found := self._measured(draft, threshold / 2)).status == "ok":
            return replace(found, followed=())
        return self._measured(cue, threshold)

    def _measured(self, cue: Cue, threshold: float, *, whole: bool = False) -> Reliance:
        classes = np.unique(self.survey.data.labels)
        found = measure_reliance(cue, self.pool, classes, threshold, len(self.names), whole=whole or self.thorough)
        return replace(found, cue=found.cue.but(accused=found.classes))

    def _untangled(self, found: Reliance, threshold: float) -> Reliance:
        """A swapped background brings its tag, tint or noise along. Test it again with those held still: a
        mark always, and the others, which a background may really cause, if they matter enough to account for it."""
        if not isinstance(found.cue, Background) or found.status == "ok":
            return found
        others = {name: self.of(name) for name in CUES if name != found.cue.noun}
        if not self.thorough and any(r.status == "problem" and _is_close(r, found) for r in others.values()):
            found = self._measured(found.cue, threshold, whole=True)
            for name in [name for name, r in others.items() if r.status != "ok"]:
                others[name] = self._done[name, THRESHOLD] = self._measured(others[name].cue, THRESHOLD, whole=True)
        least = ACCOUNTS * found.strongest.value
        held = [
            r.cue
            for r in others.values()
            if (r.cue.foreign and r.tied) or (r.status == "problem" and r.strongest.value >= least)
        ]
        if not held:
            return found
        return replace(self._measured(found.cue.but(held=held), threshold), held=tuple(cue.noun for cue in held))


def _is_close(other: Reliance, background: Reliance) -> bool:
    """Whether the trials so far leave open if the other cue accounts for the background."""
    ours, theirs = background.strongest, other.strongest
    return theirs.high >= ACCOUNTS * ours.low and theirs.low <= ACCOUNTS * ours.high
