"""Experiments that need no download."""

from glassnet.lessons.course import lesson

__all__ = ["lesson"]
