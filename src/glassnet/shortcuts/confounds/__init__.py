"""Whether something other than the subject gives the label away. No model plays a part in this."""

from glassnet.shortcuts.confounds.survey import Survey

__all__ = ["Survey"]
