"""Where in an image the evidence for a class lies, and whether that map can be trusted."""

from glassnet.attribution.api import explain
from glassnet.attribution.methods import METHODS, default_method
from glassnet.attribution.ranking import compare_methods

__all__ = ["METHODS", "compare_methods", "default_method", "explain"]
