"""Figures and pages, from plain arrays and text."""
