"""`keras.optimizers`"""

from glassnet.sequential import SGD, Adam, RMSprop

__all__ = ["SGD", "Adam", "RMSprop"]
