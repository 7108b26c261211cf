"""Steering, learned from a recorded drive."""
