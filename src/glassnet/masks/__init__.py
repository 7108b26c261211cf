"""Objects cut out of photos, with no labels."""

from glassnet.masks.finding import Masks, object_masks

__all__ = ["Masks", "object_masks"]
