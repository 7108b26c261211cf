import sys
from functools import partial
from typing import Annotated

from typer import Option

from glassnet.cli.options import Json, LabelColumn, Model, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.errors import InputError


@partial(takes_model, optional=True)
def lab(
    model: Model,
    data: Annotated[str | None, Option(help="Labelled images to browse by MODEL's mistakes.")] = None,
    target: LabelColumn = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8642,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    as_json: Json = False,
) -> None:
    """Touch a network in your browser. With no MODEL, small built-in ones are used."""
    from glassnet.data import read_data
    from glassnet.lab import Subject, address, create_app, listen, serve

    if data is not None and not model.model:
        raise InputError("--data is browsed by a model's mistakes. Name a MODEL too, or leave it out.")
    with listen(port) as listener:
        images = None if data is None else read_data(data, target=target)
        app = create_app(Subject(model.load(), images) if model.model else None)
        if as_json:
            say_json({"url": address(listener)})
        else:
            say(f"The lab is at {address(listener)}  Ctrl-C stops it.")
        sys.stdout.flush()
        serve(app, listener, browser=browser)
