"""What a network's units have learned: the images that excite them, dreams, and concepts."""

from glassnet.features.dreaming import dream
from glassnet.features.objectives import Objective
from glassnet.features.transforms import Transforms
from glassnet.features.visualizing import visualize

__all__ = ["Objective", "Transforms", "dream", "visualize"]
