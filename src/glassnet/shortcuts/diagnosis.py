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
            self._done[name, threshold] = self._untangled(self._measured(self.cue(name), threshold), threshold)
        return self._done[name, threshold]

    def _measured(self, cue: Cue, threshold: float) -> Reliance:
        found = measure_reliance(cue, self.pool, np.unique(self.survey.data.labels), threshold, len(self.names))
        return replace(found, cue=found.cue.but(accused=found.classes))

    def _untangled(self, found: Reliance, threshold: float) -> Reliance:
        """A swapped background brings its tag, tint or noise along. Test it again with those held still: a
        mark always, and the others, which a background may really cause, if they matter enough to account for it."""
        if not isinstance(found.cue, Background) or found.status == "ok":
            return found
        others = [self.of(name) for name in CUES if name != found.cue.noun]
        held = [
            r.cue
            for r in others
            if (r.cue.foreign and r.tied) or (r.status == "problem" and r.strongest >= ACCOUNTS * found.strongest)
        ]
        if not held:
            return found
        return replace(self._measured(found.cue.but(held=held), threshold), held=tuple(cue.noun for cue in held))
