"""Distribution shift: a model on new images, from where it will run."""

from glassnet.shift.sources import Shift

__all__ = ["Shift"]
