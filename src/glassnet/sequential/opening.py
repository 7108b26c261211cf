"""`gn.load_model`"""

from pathlib import Path

from glassnet.errors import InputError
from glassnet.files import PathLike
from glassnet.loading.model_file import read_stack, reading
from glassnet.sequential.compiled import Compiled
from glassnet.sequential.model import Sequential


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
            model.compiled = Compiled.from_config(architecture["compile"])
    return model
