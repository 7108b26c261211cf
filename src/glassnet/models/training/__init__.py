"""The one training loop, and what it is given: optimisers, augmentation, a quick fit for a last layer."""

from glassnet.models.training.examples import Examples
from glassnet.models.training.loop import fit

__all__ = ["Examples", "fit"]
