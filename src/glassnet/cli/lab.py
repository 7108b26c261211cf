import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import glassnet as gn
from glassnet.cli.options import Json, LabelColumn, Model, takes_model
from glassnet.cli.printing import say, say_json
from glassnet.core.errors import InputError


@partial(takes_model, optional=True)
def lab(
    model: Model,
    data: Annotated[str | None, Option(help="Labelled images to browse by MODEL's mistakes.")] = None,
    report: Annotated[Path | None, Option(help="An audit's JSON, to browse the images behind its findings.")] = None,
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
        report = report and report.with_suffix(".json")
        clf = model.load() if model.model else _audited(report, model.device) if report else None
        app = create_app(Subject(clf, images) if clf else None, report)
        if as_json:
            say_json({"url": address(app, listener)})
        else:
            say(f"The lab is at {address(app, listener)}  Ctrl-C stops it.")
        sys.stdout.flush()
        serve(app, listener, browser=browser)


def _audited(report: Path, device: str | None) -> Any:
    """The report's model, if that is a file of ours beside it or in the working folder, and has not changed. Any other
    must be named: a report must not make us run or fetch anything."""
    from glassnet.auditing.provenance import of_file

    about = gn.read_report(report).model
    files = (folder / Path(str(about.get("name"))).name for folder in (Path(), report.parent))
    file = next((f for f in files if f.suffix == ".safetensors" and of_file(f) == about.get("sha256", "")), None)
    if file is None or "preprocess" not in about:
        return None
    clf = gn.load(file, preprocess=gn.Preprocess.saved(about["preprocess"]), trust_preprocess=True, device=device)
    return clf if clf.kind == "classes" else None
