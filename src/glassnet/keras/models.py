"""`keras.models`"""

from pathlib import Path

from glassnet.core.errors import InputError
from glassnet.core.files import PathLike
from glassnet.keras.sequential.config import CompileConfig
from glassnet.keras.sequential.model import Sequential
from glassnet.models.loading.model_file import read_stack, reading

__all__ = ["Sequential", "load_model"]


def load_model(filepath: PathLike, *, compile: bool = True) -> Sequential:
    """The model that `model.save` wrote, compiled as it was. The optimiser's running averages start afresh."""
    found = read_stack(Path(filepath), Sequential)
    if found is None:
        if not Path(filepath).is_file():
            raise InputError(f"No such model file: '{filepath}'. Check the path.")
        raise InputError(
            f"'{filepath}' was not saved by a gn.Sequential. Open glassnet's other models with gn.load, and "
            "Keras's own .keras files too."
        )
    model, architecture = found
    if compile and architecture.get("compile"):
        with reading(Path(filepath)):
            model.compiled = CompileConfig.from_config(architecture["compile"])
    return model
