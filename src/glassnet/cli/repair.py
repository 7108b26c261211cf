from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import glassnet as gn
from glassnet.cli import options
from glassnet.cli.options import (
    Allow,
    Cues,
    DataArgument,
    Json,
    LabelColumn,
    MasksFolder,
    MaskValues,
    Model,
    takes_model,
)
from glassnet.cli.printing import say, say_json, say_repair
from glassnet.core.files import check_output


@takes_model
def repair(
    model: Model,
    data: DataArgument,
    out: Annotated[Path, Option(help="The repaired model. It may not be MODEL.")] = Path("repaired.safetensors"),
    new: options.New = None,
    labels: options.Labels = None,
    max_cost: Annotated[
        str, Option(metavar="POINTS", help="The ordinary accuracy that it may cost without a gain on real images.")
    ] = "10",
    masks: MasksFolder = None,
    mask_values: MaskValues = None,
    allow: Allow = None,
    cue: Cues = None,
    thorough: Annotated[
        bool, Option("--thorough", help="Diagnose with every trial; train on every image, and for longer.")
    ] = False,
    words: options.Words = True,
    teacher: options.Teacher = True,
    target: LabelColumn = None,
    as_json: Json = False,
) -> None:
    """Retrain a copy of a model so that it holds on --new images, or else stops relying on its shortcuts."""
    from glassnet.shortcuts.repair.result import picture_path

    check_output(picture_path(check_output(out, suffixes=(".safetensors",), inputs=model.files)))
    result = gn.repair(
        model.load(),
        data,
        target=target,
        masks=masks,
        mask_values=options.whole_numbers(mask_values, "--mask-values"),
        new=new,
        labels=labels,
        max_cost=options.number(max_cost.removesuffix("%"), "--max-cost"),
        allow=options.names(allow),
        cues=options.edits(cue),
        words=words,
        teacher=teacher,
        thorough=thorough,
        seed=model.seed,
    )
    saved = result.save(out) if result.changed else None
    if as_json:
        say_json({**result.to_dict(), "model": saved and str(saved)})
    else:
        say_repair(result)
        stale = f" '{out}' is from an earlier run." * out.exists()
        picture = f"\nBefore and after: {picture_path(out)}" * bool(result.examples)
        say(f"Model: {saved}{picture}" if saved else f"No model was written.{stale}")
    if result.status == "failed":
        raise typer.Exit(1)
