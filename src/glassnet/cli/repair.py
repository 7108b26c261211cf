from pathlib import Path
from typing import Annotated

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
from glassnet.files import check_output


@takes_model
def repair(
    model: Model,
    data: DataArgument,
    out: Annotated[Path, Option(help="The repaired model. It may not be MODEL.")] = Path("repaired.safetensors"),
    masks: MasksFolder = None,
    mask_values: MaskValues = None,
    allow: Allow = None,
    cue: Cues = None,
    thorough: Annotated[bool, Option("--thorough", help="Train on every image, and for longer.")] = False,
    target: LabelColumn = None,
    as_json: Json = False,
) -> None:
    """Retrain a copy of a model so that it stops relying on its shortcuts."""
    from glassnet.shortcuts.outcome import picture_path

    check_output(picture_path(check_output(out, suffixes=(".safetensors",), inputs=model.files)))
    dataset = gn.read_data(
        data, target=target, masks=masks, mask_values=options.whole_numbers(mask_values, "--mask-values")
    )
    result = gn.repair(
        model.load(), dataset, allow=options.names(allow), cues=options.edits(cue), thorough=thorough, seed=model.seed
    )
    saved = result.save(out) if result.changed else None
    if as_json:
        say_json({**result.to_dict(), "model": saved and str(saved)})
        return
    say_repair(result)
    say(f"Model: {saved}\nBefore and after: {picture_path(saved)}" if saved else "No model was written.")
