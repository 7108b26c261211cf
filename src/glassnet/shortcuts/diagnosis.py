"""The table of cues, and their tests on one model, each run once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.confounds import Survey
from glassnet.errors import InputError, choose
from glassnet.shortcuts.background import Background
from glassnet.shortcuts.colour import Colour
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.custom import Custom, Edit
from glassnet.shortcuts.mark import Mark
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.reliance import THRESHOLD, Reliance, measure_reliance
from glassnet.shortcuts.texture import Texture

# In the order in which the repair applies them: a texture belongs to the stored photo, so it comes first.
CUES: dict[str, type[Cue]] = {"texture": Texture, "colour": Colour, "mark": Mark, "background": Background}
CONFOUND = "confound"  # the check of the data alone, which --allow takes like a cue


@dataclass(frozen=True, eq=False)
class Diagnosis:
    pool: Pool
    survey: Survey
    edits: Mapping[str, Edit] = field(default_factory=dict)  # the user's own cues
    _done: dict[tuple[str, float], Reliance] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*self.edits, *CUES]

    def of(self, name: str, threshold: float = THRESHOLD) -> Reliance:
        if (name, threshold) not in self._done:
            cue = Custom(name, self.edits[name]) if name in self.edits else CUES[name](self.pool, self.survey)
            self._done[name, threshold] = self._untangled(self._measured(cue, threshold), threshold)
        return self._done[name, threshold]

    def _measured(self, cue: Cue, threshold: float) -> Reliance:
        found = measure_reliance(cue, self.pool, np.unique(self.survey.data.labels), threshold, len(self.names))
        return replace(found, cue=found.cue.but(accused=found.classes))

    def _untangled(self, found: Reliance, threshold: float) -> Reliance:
        """A swapped background brings its tag, tint or noise along. Test it again with those held still."""
        if not isinstance(found.cue, Background) or found.status == "ok":
            return found
        others = [self.of(name) for name in CUES if CUES[name] is not Background]
        if not (held := [other.cue for other in others if other.status == "problem"]):
            return found
        return replace(self._measured(found.cue.but(held=held), threshold), held=tuple(cue.noun for cue in held))


def own_cues(edits: Mapping[str, Edit] | None) -> dict[str, Edit]:
    """The user's edits, under the names that their findings take."""
    found: dict[str, Edit] = {}
    for given, edit in (edits or {}).items():
        name = str(given).lower().replace("color", "colour")
        if not re.fullmatch(r"[\w-]+", name) or name in (*CUES, CONFOUND, *found):
            raise InputError(
                f"A cue cannot be named {given!r}. Use one word, other than {', '.join([*CUES, CONFOUND, *found])}."
            )
        if not callable(edit):
            raise InputError(
                f"The cue {given!r} is a {type(edit).__name__}. Give a function from a PIL image to another."
            )
        found[name] = edit
    return found


def cue_names(given: str | Sequence[str], own: Iterable[str] = ()) -> list[str]:
    """`background`, `shortcut.background` and `color` are all understood."""
    names = [
        n.strip().lower().removeprefix("shortcut.").replace("color", "colour")
        for n in (given.split(",") if isinstance(given, str) else given)
    ]
    for name in names:
        choose(dict.fromkeys([*CUES, CONFOUND, *own]), name, "cue")
    return names
