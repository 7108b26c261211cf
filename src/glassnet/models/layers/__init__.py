"""Layers with Keras's names, defaults and channels-last arrays, as plain modules."""

from collections.abc import Mapping
from typing import Any

from glassnet.core.errors import choose
from glassnet.models.layers.core import Activation, BatchNormalization, Dense, Dropout, Flatten, Rescaling
from glassnet.models.layers.layer import Input, Layer
from glassnet.models.layers.padding import Embedding, GlobalAveragePooling1D, Masking
from glassnet.models.layers.recurrent import GRU, LSTM, Bidirectional, SimpleRNN
from glassnet.models.layers.spatial import AveragePooling2D, Conv2D, GlobalAveragePooling2D, MaxPooling2D
from glassnet.models.layers.stack import Stack

LAYERS: dict[str, type[Layer]] = {  # what a model file may name
    layer.__name__: layer
    for layer in (
        *(Dense, Activation, Dropout, Flatten, Rescaling, BatchNormalization),
        *(Conv2D, MaxPooling2D, AveragePooling2D, GlobalAveragePooling2D),
        *(Embedding, Masking, GlobalAveragePooling1D, SimpleRNN, LSTM, GRU, Bidirectional),
    )
}
MaxPool2D, AvgPool2D = MaxPooling2D, AveragePooling2D  # Keras's other names for them

__all__ = [
    "GRU", "LSTM", "Activation", "AveragePooling2D", "AvgPool2D", "BatchNormalization", "Bidirectional", "Conv2D",
    "Dense", "Dropout", "Embedding", "Flatten", "GlobalAveragePooling1D", "GlobalAveragePooling2D", "Input", "Layer",
    "Masking", "MaxPool2D", "MaxPooling2D", "Rescaling", "SimpleRNN", "Stack",
]  # fmt: skip


def rebuild(config: Mapping[str, Any]) -> Layer:
    """A layer from its `get_config()`."""
    wrapped: dict[str, Any] = {"layer": rebuild(config["layer"])} if "layer" in config else {}
    return choose(LAYERS, config["type"], "layer")(**wrapped, **config["options"])
