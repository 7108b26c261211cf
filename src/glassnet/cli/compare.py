from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import glassnet as gn
from glassnet.cli.options import Json, names
from glassnet.cli.printing import say, say_json
from glassnet.core.progress import note


def compare(
    before: Annotated[Path, Argument(metavar="A.json", help="The earlier audit's report.")],
    after: Annotated[Path, Argument(metavar="B.json", help="The later one.")],
    fail_on: Annotated[
        list[str] | None,
        Option(metavar="CHECKS", help="Exit with 1 if one of these got worse or no longer ran; or all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """What got better or worse between two audits."""
    result = gn.compare(before, after)
    failures = result.failures(names(fail_on))
    if as_json:
        say_json(result.to_dict())
    else:
        say(result.text())
    if failures:
        note("Failed on: " + ", ".join(f"{change.check} ({change.verdict})" for change in failures))
        raise typer.Exit(1)
