"""Keras-style `compile` and `fit` for a stack of layers, and one training step laid open."""

from glassnet.sequential.arrays import pad_sequences, to_categorical
from glassnet.sequential.callbacks import EarlyStopping
from glassnet.sequential.maps import feature_maps
from glassnet.sequential.model import Sequential
from glassnet.sequential.opening import load_model
from glassnet.sequential.optimizers import SGD, Adam, RMSprop
from glassnet.sequential.tracing import trace

__all__ = [
    "SGD",
    "Adam",
    "EarlyStopping",
    "RMSprop",
    "Sequential",
    "feature_maps",
    "load_model",
    "pad_sequences",
    "to_categorical",
    "trace",
]
