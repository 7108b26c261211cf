"""The table of cues, and their tests on one model, each run once."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glassnet.shortcuts.background import Background
from glassnet.shortcuts.colour import Colour
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.mark import Mark
from glassnet.shortcuts.pool import Pool, wanted_size
from glassnet.shortcuts.reliance import Reliance, measure_reliance
from glassnet.shortcuts.texture import Texture

# In the order in which the repair applies them: a texture belongs to the stored photo, so it comes first.
CUES: dict[str, type[Cue]] = {"texture": Texture, "colour": Colour, "mark": Mark, "background": Background}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    pool: Pool
    _done: dict[tuple[str, float], Reliance] = field(default_factory=dict)

    @cached_property
    def sample(self) -> Pool:
        """The images that cues are searched for in: the pool's first, if it is a large one."""
        size = wanted_size(self.pool.images.data)
        return self.pool if len(self.pool) <= size else self.pool[np.arange(size)]

    def of(self, name: str, threshold: float | None = None) -> Reliance:
        threshold = CUES[name].threshold if threshold is None else threshold
        if (name, threshold) not in self._done:
            found = measure_reliance(CUES[name](self.sample), self.pool, threshold)
            self._done[name, threshold] = self._untangled(found, threshold)
        return self._done[name, threshold]

    def _untangled(self, found: Reliance, threshold: float) -> Reliance:
        """A swapped background brings its tag, tint or noise along. Test it again with those held still."""
        if not isinstance(found.cue, Background) or found.status != "problem":
            return found
        others = [self.of(name) for name in CUES if CUES[name] is not Background]
        held = [other.cue for other in others if other.status == "problem"]
        if not held:
            return found
        stuck = {label for cue in held if not cue.removable for label in cue.links}
        donors = [c for c in np.unique(self.pool.labels) if c not in stuck]
        again = measure_reliance(found.cue.but(held=held), self.pool, threshold, donors or None)
        return replace(again, held=tuple(cue.noun for cue in held))
