"""Train a neural network, look inside, break it, repair it.

The public names load on first use, so that `glassnet --help` need not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glassnet import keras as keras
    from glassnet import layers as layers
    from glassnet.attacks import attack as attack
    from glassnet.attribution import compare_methods as compare_methods
    from glassnet.auditing import audit as audit
    from glassnet.auditing import compare as compare
    from glassnet.classifier import Classifier as Classifier
    from glassnet.classifier import Preprocess as Preprocess
    from glassnet.data import Dataset as Dataset
    from glassnet.data import read_data as read_data
    from glassnet.errors import InputError as InputError
    from glassnet.features import Objective as Objective
    from glassnet.features import Transforms as Transforms
    from glassnet.features import dream as dream
    from glassnet.features import visualize as visualize
    from glassnet.layers import GRU as GRU
    from glassnet.layers import LSTM as LSTM
    from glassnet.layers import Activation as Activation
    from glassnet.layers import AveragePooling2D as AveragePooling2D
    from glassnet.layers import BatchNormalization as BatchNormalization
    from glassnet.layers import Bidirectional as Bidirectional
    from glassnet.layers import Conv2D as Conv2D
    from glassnet.layers import Dense as Dense
    from glassnet.layers import Dropout as Dropout
    from glassnet.layers import Embedding as Embedding
    from glassnet.layers import Flatten as Flatten
    from glassnet.layers import GlobalAveragePooling1D as GlobalAveragePooling1D
    from glassnet.layers import GlobalAveragePooling2D as GlobalAveragePooling2D
    from glassnet.layers import Input as Input
    from glassnet.layers import Masking as Masking
    from glassnet.layers import MaxPooling2D as MaxPooling2D
    from glassnet.layers import Rescaling as Rescaling
    from glassnet.layers import SimpleRNN as SimpleRNN
    from glassnet.lessons import lesson as lesson
    from glassnet.lessons.driving import drive as drive
    from glassnet.neurons import McCullochPitts as McCullochPitts
    from glassnet.neurons import Neuron as Neuron
    from glassnet.neurons import Perceptron as Perceptron
    from glassnet.neurons import convolve as convolve
    from glassnet.neurons import max_pool as max_pool
    from glassnet.results import Attack as Attack
    from glassnet.results import Explanation as Explanation
    from glassnet.results import Finding as Finding
    from glassnet.results import History as History
    from glassnet.results import Report as Report
    from glassnet.results import read_report as read_report
    from glassnet.sequential import SGD as SGD
    from glassnet.sequential import Adam as Adam
    from glassnet.sequential import EarlyStopping as EarlyStopping
    from glassnet.sequential import RMSprop as RMSprop
    from glassnet.sequential import Sequential as Sequential
    from glassnet.sequential import feature_maps as feature_maps
    from glassnet.sequential import load_model as load_model
    from glassnet.sequential import pad_sequences as pad_sequences
    from glassnet.sequential import to_categorical as to_categorical
    from glassnet.sequential import trace as trace
    from glassnet.shift.selection import select as select
    from glassnet.shortcuts.repairing import repair as repair
    from glassnet.stickers import sticker as sticker
    from glassnet.tasks import evaluate as evaluate
    from glassnet.tasks import explain as explain
    from glassnet.tasks import load as load
    from glassnet.tasks import save as save
    from glassnet.tasks import train as train

_PACKAGES = {
    "attacks": ("attack",),
    "stickers": ("sticker",),
    "attribution": ("compare_methods",),
    "auditing": ("audit", "compare"),
    "classifier": ("Classifier", "Preprocess"),
    "data": ("Dataset", "read_data"),
    "errors": ("InputError",),
    "features": ("Objective", "Transforms", "dream", "visualize"),
    "layers": (
        *("Input", "Dense", "Activation", "Dropout", "Flatten", "Rescaling", "BatchNormalization"),
        *("Conv2D", "MaxPooling2D", "AveragePooling2D", "GlobalAveragePooling2D"),
        *("Embedding", "Masking", "GlobalAveragePooling1D", "SimpleRNN", "LSTM", "GRU", "Bidirectional"),
    ),
    "lessons": ("lesson",),
    "lessons.driving": ("drive",),
    "neurons": ("McCullochPitts", "Neuron", "Perceptron", "convolve", "max_pool"),
    "sequential": (
        *("Sequential", "SGD", "RMSprop", "Adam", "EarlyStopping"),
        *("feature_maps", "load_model", "pad_sequences", "to_categorical", "trace"),
    ),
    "results": ("Attack", "Explanation", "Finding", "History", "Report", "read_report"),
    "shift.selection": ("select",),
    "shortcuts.repairing": ("repair",),
    "tasks": ("evaluate", "explain", "load", "save", "train"),
}
_HOMES = {name: package for package, names in _PACKAGES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("glassnet")
    if name in ("keras", "layers"):
        return import_module(f"glassnet.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'glassnet' has no attribute {name!r}")
    return getattr(import_module(f"glassnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
