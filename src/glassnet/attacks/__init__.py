"""Small changes that make a model wrong. One file a method."""

from glassnet.attacks.attacking import ATTACKS, attack

__all__ = ["ATTACKS", "attack"]
