"""Small changes that make a model wrong. One file a method."""

from glassnet.attacks.api import ATTACKS, attack

__all__ = ["ATTACKS", "attack"]
