from pathlib import Path

from glassnet.cli.options import Json, Model, takes_model
from glassnet.cli.printing import say, say_json


@takes_model
def summary(model: Model, as_json: Json = False) -> None:
    """A model's layers, with their names, shapes and sizes."""
    from glassnet.models.layers import Stack
    from glassnet.models.loading.model_file import read_stack

    saved = read_stack(Path(model.model), Stack)  # a Sequential need not take images
    result = saved[0].describe() if saved else model.open().summary()
    if as_json:
        say_json(result.to_dict())
    else:
        say(result.text())
