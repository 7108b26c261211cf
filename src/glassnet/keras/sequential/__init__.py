"""Keras-style `compile` and `fit` for a stack of layers, and one training step laid open."""

from glassnet.keras.sequential.activations import feature_maps
from glassnet.keras.sequential.model import Sequential
from glassnet.keras.sequential.step import trace

__all__ = ["Sequential", "feature_maps", "trace"]
