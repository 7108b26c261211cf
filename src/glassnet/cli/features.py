import re
from pathlib import Path
from typing import Annotated

from typer import Option

import glassnet as gn
from glassnet.cli.options import Json, Model, Picture, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.errors import InputError
from glassnet.core.files import check_output


@takes_model
def features(
    model: Model,
    out: Picture = Path("features.png"),
    layer: Annotated[str | None, Option(help="By default a tour from the first layer to the classes.")] = None,
    channels: Annotated[str | None, Option(help="Of --layer: 3,7 or 0-15 or all. By default eight at random.")] = None,
    neuron: Annotated[bool, Option("--neuron", help="Only the unit in the middle of each channel's map.")] = False,
    target: Annotated[
        list[str] | None, Option(metavar="CLASS", help="The CLASS to draw, by name or index; or several.")
    ] = None,
    data: Annotated[str | None, Option(help="Images to search for the crops that excite each unit most.")] = None,
    parameterisation: Annotated[str, Option(help="fourier, maco or pixels.")] = "fourier",
    transforms: Annotated[str, Option(help="all, none, or some of shift,scale,rotate,noise.")] = "all",
    steps: Annotated[int, Option(help="Gradient steps.")] = 128,
    l1: Annotated[float, Option("--l1", help="A penalty on the sum of the pixels.")] = 0.0,
    tv: Annotated[float, Option(help="A penalty on the differences between neighbouring pixels.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Draw the image that most excites a neuron, a filter or a class."""
    from glassnet.render.figures import SUFFIXES

    check_output(out, suffixes=SUFFIXES)
    clf = model.load()
    result = gn.visualize(
        clf,
        layer=layer,
        channels=None if channels is None else _channels(channels, clf.layer(layer).channels if layer else 0),
        neuron=neuron,
        target=clf.class_index.listed(target) or None,
        parameterisation=parameterisation,
        transforms=transforms,
        steps=steps,
        l1=l1,
        tv=tv,
        data=data,
        seed=model.seed,
    )
    pages = [str(page) for page in result.save(out)]
    if as_json:
        say_json({**result.to_dict(), "pictures": pages})
        return
    if dead := [name for name, is_dead in zip(result.names, result.dead, strict=True) if is_dead]:
        say(f"No image moves these units: {', '.join(dead)}")
    say(f"Picture: {', '.join(pages)}")


def _channels(text: str, count: int) -> list[int]:
    if text.strip().lower() == "all":
        return list(range(count))
    spans = [re.fullmatch(r"\s*(\d{1,6})(?:\s*-\s*(\d{1,6}))?\s*", part) for part in text.split(",")]
    if not all(span and int(span[1]) <= int(span[2] or span[1]) for span in spans):
        raise InputError(f"--channels is {text!r}. Give numbers such as 3,7, a range such as 0-15, or all.")
    return [channel for span in spans if span for channel in range(int(span[1]), int(span[2] or span[1]) + 1)]
