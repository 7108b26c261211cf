"""Translation and captions."""
