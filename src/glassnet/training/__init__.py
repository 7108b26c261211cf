"""The one training loop, and what it is given: optimisers, augmentation, a quick fit for a last layer."""

from glassnet.training.examples import Examples
from glassnet.training.loop import fit

__all__ = ["Examples", "fit"]
