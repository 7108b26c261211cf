from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from glassnet.cli.options import Json, Model, takes_model
from glassnet.cli.printing import say_json, say_table
from glassnet.files import check_output


@takes_model
def predict(
    model: Model,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Images, or folders of them.")],
    out: Annotated[Path | None, Option(help="Also write a CSV.")] = None,
    as_json: Json = False,
) -> None:
    """The likeliest class of each image. Unreadable files in a folder are skipped and named."""
    from glassnet.data.inputs import readable_files

    if out is not None:
        check_output(out, suffixes=(".csv",), inputs=[*model.files, *inputs])
    files = readable_files(inputs)
    prediction = model.load().predict(files)
    if out is not None:
        prediction.save(out)
    rows = prediction.to_dict()["predictions"]
    if as_json:
        say_json(rows)
    else:
        say_table([[row["input"], row["label"], f"{row['probability']:.1%}"] for row in rows], numeric=1)
