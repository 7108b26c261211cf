import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from glassnet.cli.options import Json, Model, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.files import check_output
from glassnet.core.progress import note


@takes_model
def predict(
    model: Model,
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Images, clips or folders of them; a table; sentences or a text file."),
    ],
    out: Annotated[
        Path | None, Option(help="Also write a CSV. A table comes back whole, with its predictions.")
    ] = None,
    beam: Annotated[int | None, Option(help="For sentences: how many are kept while decoding. 1 is greedy.")] = None,
    as_json: Json = False,
) -> None:
    """The model's answer for each input. Unreadable files in a folder are skipped and named."""
    from glassnet.models.prediction import Prediction
    from glassnet.tasks.api import commands
    from glassnet.tasks.registry import call

    if out is not None:
        check_output(out, suffixes=(".csv",), inputs=[*model.files, *inputs])
    loaded = commands(model.open())
    prediction = call(loaded.predict, loaded.task, inputs, {"beam": beam})
    if out is not None:
        prediction.save(out)
    if as_json:
        say_json(prediction.to_dict()["predictions"])
    else:
        say(prediction.text())
    if isinstance(prediction, Prediction) and any(map(os.path.isdir, inputs)):
        (note if as_json else say)(prediction.mix())
