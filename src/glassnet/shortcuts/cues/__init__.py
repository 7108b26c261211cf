"""One file a cue, and their table."""
