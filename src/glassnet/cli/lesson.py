import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import glassnet as gn
from glassnet.cli.options import Json, Seed
from glassnet.cli.printing import say, say_json
from glassnet.core.files import check_output
from glassnet.lessons.course import LESSONS
from glassnet.render.text import aligned


def lesson(
    name: Annotated[str | None, Argument(metavar="[NAME]", help=f"{', '.join(LESSONS)}. Without it, a list.")] = None,
    out: Annotated[Path | None, Option(help="The picture: .png, .jpg, .pdf or .svg. By default NAME.png.")] = None,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """Run a small experiment that shows one idea, and draw it. Needs no download."""
    if name is None:
        if as_json:
            say_json(LESSONS)
        else:
            say(aligned(list(LESSONS.items())))
        return
    from glassnet.render.figures import SUFFIXES

    if out is not None:
        check_output(out, suffixes=SUFFIXES)
    result = gn.lesson(name, seed=seed)
    (picture,) = result.save(out or f"{name}.png")
    if as_json:
        say_json({**result.to_dict(), "picture": str(picture)})
    else:
        say(f"{result.headline}\n\n{textwrap.fill(result.found, 100)}\n\nPicture: {picture}")
