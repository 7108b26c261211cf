"""Objects cut out of photos, with no labels."""

from glassnet.models.masks.objects import Masks, object_masks

__all__ = ["Masks", "object_masks"]
