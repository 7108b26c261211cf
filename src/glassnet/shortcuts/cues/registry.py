"""The table of cues, and the names by which users mean them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from PIL import Image

from glassnet.core.errors import InputError, choose
from glassnet.core.lazy import later

Edit = Callable[[Image.Image], Image.Image]


class Kind(NamedTuple):
    learn: Callable[..., Any]  # a `Cue`, from a pool and a survey
    headline: str  # the audit's verdict
    needs_masks: bool = False


THRESHOLD = 0.2  # the share of the margin that is a problem
CONFOUND = "confound"  # the check of the data alone, which --allow takes like a cue
# In the order in which the repair applies them: a texture belongs to the stored photo, so it comes first.
CUES = {
    "texture": Kind(later("shortcuts.cues.texture:Texture"), "The model relies on blur, noise or compression."),
    "colour": Kind(later("shortcuts.cues.colour:Colour"), "The model relies on colour or exposure.", needs_masks=True),
    "mark": Kind(later("shortcuts.cues.mark:Mark"), "The model relies on a mark in the image."),
    "background": Kind(
        later("shortcuts.cues.background:Background"), "The model relies on the background.", needs_masks=True
    ),
}


def own_cues(edits: Mapping[str, Edit] | None) -> dict[str, Edit]:
    """The user's edits, under the names that their findings take."""
    if not isinstance(edits, Mapping | None):
        raise InputError(f"cues is of type {type(edits).__name__}. Give a dictionary, such as {{'stamp': stamp}}.")
    found: dict[str, Edit] = {}
    for given, edit in (edits or {}).items():
        name = str(given).lower().replace("color", "colour")
        if not re.fullmatch(r"[\w-]+", name) or name in (*CUES, CONFOUND, *found):
            raise InputError(
                f"A cue cannot be named {given!r}. Use one word, other than {', '.join([*CUES, CONFOUND, *found])}."
            )
        if not callable(edit):
            raise InputError(
                f"The cue {given!r} is of type {type(edit).__name__}. Give a function from a PIL image to another."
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
