# ruff: noqa: I001
from . import keras as keras
from .attacks import attack as attack
from .attacks.result import Attack as Attack
from .attacks.stickers import sticker as sticker
from .attribution import compare_methods as compare_methods
from .attribution.result import Explanation as Explanation
from .auditing import audit as audit, compare as compare
from .auditing.report import Finding as Finding, Report as Report, read_report as read_report
from .core.errors import InputError as InputError
from .data import Dataset as Dataset, read_data as read_data
from .features import Objective as Objective, Transforms as Transforms, dream as dream, visualize as visualize
from .keras.callbacks import EarlyStopping as EarlyStopping
from .keras.models import Sequential as Sequential, load_model as load_model
from .keras.neurons import McCullochPitts as McCullochPitts, Neuron as Neuron, Perceptron as Perceptron
from .keras.neurons import convolve as convolve, max_pool as max_pool
from .keras.optimizers import SGD as SGD, Adam as Adam, RMSprop as RMSprop
from .keras.sequential import feature_maps as feature_maps, trace as trace
from .keras.utils import pad_sequences as pad_sequences, to_categorical as to_categorical
from .lessons import lesson as lesson
from .lessons.driving import drive as drive
from .keras import layers as layers
from .models.classifier import Classifier as Classifier, Preprocess as Preprocess
from .models.layers import Activation as Activation, Dense as Dense, Dropout as Dropout, Flatten as Flatten
from .models.layers import AveragePooling2D as AveragePooling2D, GlobalAveragePooling2D as GlobalAveragePooling2D
from .models.layers import BatchNormalization as BatchNormalization, Input as Input, Rescaling as Rescaling
from .models.layers import Conv2D as Conv2D, MaxPooling2D as MaxPooling2D
from .models.layers import Embedding as Embedding, GlobalAveragePooling1D as GlobalAveragePooling1D, Masking as Masking
from .models.layers import GRU as GRU, LSTM as LSTM, Bidirectional as Bidirectional, SimpleRNN as SimpleRNN
from .models.training.history import History as History
from .shortcuts.repair.api import repair as repair
from .shortcuts.shift.selection import select as select
from .tasks import evaluate as evaluate, explain as explain, load as load, save as save, train as train

__version__: str
