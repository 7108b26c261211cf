"""One printable pattern that turns a class into another, whatever the view (Eykholt et al., 2018)."""

from glassnet.attacks.stickers.api import sticker

__all__ = ["sticker"]
