from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import glassnet as gn
from glassnet.cli.options import Json, Model, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.files import check_output


@takes_model
def explain(
    model: Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Images, or folders of them.")],
    out: Annotated[Path, Option(help="The picture: .png, .jpg, .pdf or .svg.")] = Path("explanation.png"),
    method: Annotated[str, Option(help="grad-cam or saliency.")] = "grad-cam",
    target: Annotated[
        list[str] | None,
        Option(
            help=("A class's name or index; repeat it, or use commas, for a row each. By default the predicted class.")
        ),
    ] = None,
    layer: Annotated[str | None, Option(help="By default the last with a height and width.")] = None,
    as_json: Json = False,
) -> None:
    """Draw where the evidence for a class lies: input, map and overlay."""
    from glassnet.data.inputs import readable_files
    from glassnet.render.figures import SUFFIXES

    files = readable_files(images)
    check_output(out, suffixes=SUFFIXES, inputs=files)
    clf = model.load()
    targets = [name.strip() for text in target or [] for name in ([text] if text in clf.classes else text.split(","))]
    rows = [file for file in files for _ in range(len(targets) or 1)]
    result = gn.explain(clf, rows, method=method, target=targets * len(files) or None, layer=layer)
    pages = [str(page) for page in result.save(out)]
    if as_json:
        say_json({**result.to_dict(), "pictures": pages})
    else:
        say(f"{method}{f' at the layer {result.layer}' if result.layer else ''}: {', '.join(pages)}")
