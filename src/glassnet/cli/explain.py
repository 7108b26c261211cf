from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import glassnet as gn
from glassnet.cli.options import Json, Model, Picture, class_names, takes_model
from glassnet.cli.printing import say, say_json, say_table
from glassnet.errors import InputError
from glassnet.files import check_output

METHODS = (
    "saliency, smoothgrad, integrated-gradients, guided-backprop, grad-cam, grad-cam++, hires-cam, layer-cam, "
    "score-cam, occlusion, rise or lime. By default the one that suits the model. Several for --compare."
)


@takes_model
def explain(
    model: Model,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Images, or folders of them.")],
    out: Picture = Path("explanation.png"),
    method: Annotated[str | None, Option(help=METHODS)] = None,
    target: Annotated[
        list[str] | None,
        Option(
            help="A class's name or index; repeat it, or use commas, for a row each. By default the predicted class."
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
    """Draw where the evidence for a class lies: input, map and overlay."""
    from glassnet.data.inputs import readable_files
    from glassnet.render.figures import SUFFIXES

    if compare and versus:
        raise InputError("--compare tests the maps of one class. Leave out --versus.")
    files = readable_files(images)
    check_output(out, suffixes=SUFFIXES, inputs=files)
    clf = model.load()
    targets = class_names(target, clf)
    rows = [file for file in files for _ in range(len(targets) or 1)]
    options: dict[str, Any] = {"layer": layer, "steps": steps, "samples": samples, "noise": noise, "segments": segments}
    options |= {"window": window, "stride": stride, "baseline": baseline}
    options |= {"target": targets * len(files) or None, "seed": model.seed}
    if compare:
        ranking = gn.compare_methods(clf, rows, methods=method, **options)
        content, pages = ranking.to_dict(), ranking.save(out)
    else:
        result = gn.explain(clf, rows, method=method, versus=versus, **options)
        content, pages = result.to_dict(), result.save(out)
    if as_json:
        say_json({**content, "pictures": list(map(str, pages))})
        return
    (_say_ranking if compare else _say_maps)(content)
    say(f"Picture: {', '.join(map(str, pages))}")


def _say_maps(content: dict[str, Any]) -> None:
    say(content["method"] + (f" at the layer {content['layer']}" if content["layer"] else ""))
    if errors := [row["completeness_error"] for row in content["maps"] if "completeness_error" in row]:
        say(f"Completeness error: at most {max(errors):.1%}." + " More --steps would lower it." * (max(errors) > 0.05))


def _say_ranking(content: dict[str, Any]) -> None:
    table = [["Method", "Deletion", "Insertion", "Gain", "95% interval", "Randomised", "Seconds"]]
    for row in content["methods"]:
        interval = "{:+.2f} to {:+.2f}".format(*row["interval"]) if row["interval"] else "-"
        survival = "-" if row["randomisation"] is None else f"{row['randomisation']:.2f}"
        figures = f"{row['deletion']:.3f}", f"{row['insertion']:.3f}", f"{row['gain']:+.3f}"
        table.append([row["method"], *figures, interval, survival, f"{row['seconds']:.2f}"])
    table.append(["a random map", *(f"{content['random'][key]:.3f}" for key in ("deletion", "insertion")), *[""] * 4])
    say_table(table, numeric=6)
    say(f"\nn = {content['n']}. Gain is over the random map: lower deletion and higher insertion, added up.")
    say("Randomised is the map's likeness to that of a model with shuffled weights; from 0.5 a method ranks last.")
    for name, reason in content["skipped"].items():
        say(f"Skipped {name}: {reason}")
