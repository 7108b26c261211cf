"""The wrapper round any classifier, and all that loads, builds and trains one."""
