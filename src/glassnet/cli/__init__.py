"""The `glassnet` command. Each command's file parses, calls and prints; heavy imports wait until it runs."""

import io
import sys
import traceback
from typing import Annotated

import typer

import glassnet
from glassnet.cli import (
    attack,
    audit,
    compare,
    config,
    demo,
    dream,
    drive,
    evaluate,
    explain,
    features,
    lab,
    label,
    lesson,
    predict,
    repair,
    sticker,
    summary,
    train,
)
from glassnet.cli.process import tune_process
from glassnet.core.errors import InputError
from glassnet.core.progress import note

BAD_INPUT, OUR_FAULT = 2, 3

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    audit.audit,
    label.label,
    repair.repair,
    train.train,
    evaluate.evaluate,
    predict.predict,
    summary.summary,
    explain.explain,
    features.features,
    dream.dream,
    attack.attack,
    sticker.sticker,
    compare.compare,
    lab.lab,
    lesson.lesson,
    drive.drive,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"glassnet {glassnet.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Train a neural network, look inside, break it, repair it. Start with: glassnet demo"""
    name = str(context.invoked_subcommand)
    context.default_map = {name: config.defaults(context.command, name)}


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows cannot take every class name
    tune_process()
    config.ARGUMENTS[:] = sys.argv[1:] if arguments is None else arguments
    config.CONFIGURED.clear()
    try:
        app(arguments, prog_name="glassnet")
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        note("This is a fault in glassnet, not in your input. Please report it with the lines above.")
        sys.exit(OUR_FAULT)
