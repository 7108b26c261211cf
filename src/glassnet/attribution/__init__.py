"""Where in an image the evidence for a class lies, and whether that map can be trusted."""

from glassnet.attribution.comparing import compare_methods
from glassnet.attribution.explaining import explain
from glassnet.attribution.methods import METHODS, default_method

__all__ = ["METHODS", "compare_methods", "default_method", "explain"]
