"""Experiments that need no download."""
