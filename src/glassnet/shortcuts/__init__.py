"""Cues that a model may lean on instead of the object, and the test that proves it. One file a cue."""

from glassnet.shortcuts.background import Background
from glassnet.shortcuts.cue import Cue

CUES: dict[str, type[Cue]] = {"background": Background}
