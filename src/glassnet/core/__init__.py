"""What everything shares: errors, files, progress, randomness, statistics and processes."""
