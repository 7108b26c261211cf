"""Cues that a model may lean on instead of the object, the test that proves it, and the repair."""

from glassnet.shortcuts.diagnosis import CUES, Diagnosis
from glassnet.shortcuts.repairing import repair

__all__ = ["CUES", "Diagnosis", "repair"]
