"""Distribution shift: a model on new images, from where it will run."""

from glassnet.shortcuts.shift.shift import Shift

__all__ = ["Shift"]
