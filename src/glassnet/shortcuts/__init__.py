"""Cues that a model may lean on instead of the object, the test that proves it, and the repair."""
