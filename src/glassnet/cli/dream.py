from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import glassnet as gn
from glassnet.cli.options import Json, Model, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.files import check_output


@takes_model
def dream(
    model: Model,
    image: Annotated[Path, Argument(metavar="IMAGE", help="A photo of any size.")],
    out: Annotated[Path, Option(help="The picture: .png, .jpg or .webp.")] = Path("dream.png"),
    layer: Annotated[str | None, Option(help="Early layers dream of strokes, late ones of parts of things.")] = None,
    octaves: Annotated[int | None, Option(help="How many scales, each 1.5 times the last.")] = None,
    steps: Annotated[int, Option(help="Gradient steps at each scale.")] = 10,
    strength: Annotated[float, Option(help="How far each step goes.")] = 1.0,
    as_json: Json = False,
) -> None:
    """Deep Dream: strengthen whatever a layer sees in a photo."""
    from glassnet.features.deep_dream import SUFFIXES

    check_output(out, suffixes=SUFFIXES, inputs=[image])
    result = gn.dream(
        model.load(), image, layer=layer, octaves=octaves, steps=steps, strength=strength, seed=model.seed
    )
    result.save(out)
    if as_json:
        say_json({**result.to_dict(), "pictures": [str(out)]})
    else:
        say(f"Dreamed at the layer {result.layer}: {out}")
