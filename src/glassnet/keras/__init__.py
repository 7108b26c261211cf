"""Our own classes where Keras has its, so that a program runs after `import glassnet as tf` or
`from glassnet import keras`. It imports neither Keras nor TensorFlow."""

from glassnet.keras import callbacks, datasets, layers, losses, models, optimizers, utils
from glassnet.keras.sequential import Sequential
from glassnet.models.layers import Input

__all__ = ["Input", "Sequential", "callbacks", "datasets", "layers", "losses", "models", "optimizers", "utils"]
