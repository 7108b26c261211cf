from pathlib import Path
from typing import Annotated

from typer import Option

import glassnet as gn
from glassnet.cli.options import DataArgument, Json, Model, number, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.files import check_folder, check_output


@takes_model
def sticker(
    model: Model,
    data: DataArgument,
    source: Annotated[str, Option(metavar="CLASS", help="The class that wears the sticker.")],
    target: Annotated[str, Option(metavar="CLASS", help="The CLASS that the model should then say.")],
    out: Annotated[Path, Option(help="A folder for the sticker, its print sheet and its pictures.")] = Path("sticker"),
    area: Annotated[str, Option(help="The most that it may cover, as a share of the object.")] = "0.1",
    black_and_white: Annotated[bool, Option("--black-and-white", help="Use no colour and no grey.")] = False,
    mask: Annotated[Path | None, Option(help="One image, white where the object is in every photo.")] = None,
    object_width: Annotated[float, Option(help="The real object's width in centimetres, for the print sheet.")] = 75.0,
    steps: Annotated[int, Option(help="Gradient steps.")] = 300,
    label_column: Annotated[str | None, Option(help="A manifest's label column, if not 'label'.")] = None,
    as_json: Json = False,
) -> None:
    """Design a printable sticker that turns one class into another, to test your own model."""
    from glassnet.attacks.stickers.result import FILES, check_width

    check_width(object_width)
    for name in FILES:
        check_output(check_folder(out) / name, inputs=[mask])
    result = gn.sticker(
        model.load(),
        gn.read_data(data, target=label_column) if label_column else data,
        source=source,
        target=target,
        area=number(area, "--area"),
        black_and_white=black_and_white,
        mask=mask,
        steps=steps,
        seed=model.seed,
    )
    result.save(out, object_width=object_width)
    if as_json:
        say_json(result.to_dict())
        return
    found = result.estimate
    say(
        f"With a sticker on {result.area:.1%} of the object ({result.masks}), {result.source} is called {result.target}"
    )
    say(
        f"in {found.value:.1%} of simulated views (95% interval {max(found.low, 0):.0%} to {found.high:.0%}; "
        f"{found.n} photos, {result.split})."
    )
    say(f"With a random sticker of that shape: {result.control:.1%}. With none: {result.bare['target']:.1%}.")
    say(f"Folder: {out}")
