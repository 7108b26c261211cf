"""Train a neural network, look inside, break it, repair it.

The public names load on first use, so that `glassnet --help` need not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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
    from glassnet.results import Attack as Attack
    from glassnet.results import Explanation as Explanation
    from glassnet.results import Finding as Finding
    from glassnet.results import History as History
    from glassnet.results import Report as Report
    from glassnet.results import read_report as read_report
    from glassnet.shortcuts import repair as repair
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
    "results": ("Attack", "Explanation", "Finding", "History", "Report", "read_report"),
    "shortcuts": ("repair",),
    "tasks": ("evaluate", "explain", "load", "save", "train"),
}
_HOMES = {name: package for package, names in _PACKAGES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("glassnet")
    if name not in _HOMES:
        raise AttributeError(f"module 'glassnet' has no attribute {name!r}")
    return getattr(import_module(f"glassnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
