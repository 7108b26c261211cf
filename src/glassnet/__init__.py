"""Train a neural network, look inside, break it, repair it.

The public names, which `__init__.pyi` lists, load on first use, so that `glassnet --help` need not import torch.
"""

from importlib import import_module
from typing import Any

import lazy_loader

_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return import_module("importlib.metadata").version("glassnet") if name == "__version__" else _public(name)
