"""The checks that need a model too."""
