"""file.py:factory, which runs that file"""

import importlib.util
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch import nn

from glassnet.core.errors import InputError, closest, first_line
from glassnet.models.loading.checkpoints import read_weights
from glassnet.models.loading.loaded_model import LoadedModel
from glassnet.models.loading.weights import load_weights


def from_python(path: Path, factory: str, weights: Path | None) -> LoadedModel:
    """`factory` is a function or class that makes the model with no arguments, or the model itself."""
    with named_in(
        path, factory, "function that returns the model", "return the model when called with no arguments"
    ) as made:
        model = made if isinstance(made, nn.Module) else made()
    if weights is not None:
        if not isinstance(model, nn.Module):
            raise InputError(f"'{path}:{factory}' returned a {type(model).__name__}. --weights needs an nn.Module.")
        load_weights(model, read_weights(weights), weights)
    return LoadedModel(model)


@contextmanager
def named_in(path: Path, name: str, what: str, duty: str) -> Iterator[Any]:
    """Run the user's file, and yield one of its names. What fails in the file or in the block is the user's error."""
    spec = importlib.util.spec_from_file_location(f"glassnet_model_{uuid.uuid4().hex}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"No such Python file: '{path}'. Check the path.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # so that it can import its neighbours, as `python file.py` could
    try:
        spec.loader.exec_module(module)
        if not hasattr(module, name):
            raise InputError(f"'{path}' has nothing named {name!r}.{closest(name, vars(module))} Name its {what}.")
        yield getattr(module, name)
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # the user's own code may raise anything
        raise InputError(
            f"'{path}:{name}' failed with {type(error).__name__}: {first_line(error)}. It must {duty}."
        ) from error
    finally:
        sys.path.remove(folder)
