"""Where in an image the evidence for a class lies. One file a method."""

from glassnet.attribution.explaining import METHODS, explain

__all__ = ["METHODS", "explain"]
