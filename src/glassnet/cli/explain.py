from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from glassnet.cli.options import Json, Model, Picture, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.files import check_output

METHODS = (
    "saliency, smoothgrad, integrated-gradients, guided-backprop, grad-cam, grad-cam++, hires-cam, layer-cam, "
    "score-cam, occlusion, rise or lime. By default the one that suits the model. Several for --compare."
)


@takes_model
def explain(
    model: Model,
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Images or folders of them; or as for predict.")],
    out: Picture = Path("explanation.png"),
    method: Annotated[str | None, Option(help=METHODS)] = None,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="CLASS",
            help="The CLASS to explain, by name or index; several for a row each. By default the answer.",
        ),
    ] = None,
    versus: Annotated[str | None, Option(metavar="CLASS", help="Why the target rather than this class?")] = None,
    compare: Annotated[bool, Option("--compare", help="Test the methods on these images, and rank them.")] = False,
    layer: Annotated[str | None, Option(help="For the CAMs. By default the last with a height and width.")] = None,
    steps: Annotated[int | None, Option(help="For integrated-gradients.")] = None,
    samples: Annotated[int | None, Option(help="For smoothgrad, rise and lime.")] = None,
    noise: Annotated[float | None, Option(help="For smoothgrad: its standard deviation.")] = None,
    segments: Annotated[int | None, Option(help="For lime: about how many.")] = None,
    window: Annotated[int | None, Option(help="For occlusion: the square's side, in pixels.")] = None,
    stride: Annotated[int | None, Option(help="For occlusion: the square's step.")] = None,
    baseline: Annotated[str | None, Option(help="What a hidden pixel becomes: mean, black, white or blur.")] = None,
    as_json: Json = False,
) -> None:
    """Draw what an answer rests on: a heat map, a table's columns, the words attended to, a clip's frames."""
    from glassnet.render.figures import SUFFIXES
    from glassnet.tasks.api import commands
    from glassnet.tasks.registry import call

    check_output(out, suffixes=SUFFIXES, inputs=inputs)
    loaded = commands(model.open())
    options: dict[str, Any] = {"layer": layer, "steps": steps, "samples": samples, "noise": noise, "segments": segments}
    options |= {"window": window, "stride": stride, "baseline": baseline, "method": method, "versus": versus}
    options |= {"target": target or None, "compare": compare or None, "seed": model.seed}
    result = call(loaded.explain, loaded.task, inputs, options)
    pages = result.save(out)
    if as_json:
        say_json({**result.to_dict(), "pictures": list(map(str, pages))})
    else:
        say(f"{result.text()}\nPicture: {', '.join(map(str, pages))}")
