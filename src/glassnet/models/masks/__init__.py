"""Objects cut out of photos, with no labels."""

from glassnet.models.masks.objects import LazyMasks, Masks, object_masks

__all__ = ["LazyMasks", "Masks", "object_masks"]
