"""The checks that need the data alone."""
