"""`keras.datasets`"""

from glassnet.keras.datasets import mnist

__all__ = ["mnist"]
