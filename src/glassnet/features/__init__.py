"""What a network's units have learned: the images that excite them, dreams, and concepts."""

from glassnet.features.activation_maximisation import visualize
from glassnet.features.deep_dream import dream
from glassnet.features.objectives import Objective
from glassnet.features.transforms import Transforms

__all__ = ["Objective", "Transforms", "dream", "visualize"]
