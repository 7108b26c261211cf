"""`keras.callbacks`"""

from glassnet.sequential.callbacks import Callback, EarlyStopping

__all__ = ["Callback", "EarlyStopping"]
