"""`keras.utils`"""

import random

import numpy as np
import torch

from glassnet.keras.sequential.arrays import pad_sequences, to_categorical

__all__ = ["pad_sequences", "set_random_seed", "to_categorical"]


def set_random_seed(seed: int) -> None:
    """Seed Python, NumPy and torch, and with torch every model that is made from here on."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
