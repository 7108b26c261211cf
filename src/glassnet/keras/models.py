"""`keras.models`"""

from glassnet.sequential import Sequential, load_model

__all__ = ["Sequential", "load_model"]
