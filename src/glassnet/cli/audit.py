import re
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import glassnet as gn
from glassnet.cli import options
from glassnet.cli.config import ARGUMENTS, CONFIGURED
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
from glassnet.cli.printing import say, say_json, say_report
from glassnet.core.errors import InputError
from glassnet.core.progress import note

Checks = list[str] | None
MODEL = re.compile(r"^(timm|hf|torchvision):|\.py:|\.(safetensors|keras|h5|onnx|tflite|ckpt|pt|pth)$", re.IGNORECASE)


@partial(takes_model, optional=True)
def audit(
    model: Model,
    data: DataArgument = "",
    out: Annotated[
        list[Path] | None,
        Option(help="X.html (report.html by default), X.md, X.xml or X.csv; or several. X.json lies beside the first."),
    ] = None,
    new: options.New = None,
    labels: options.Labels = None,
    masks: MasksFolder = None,
    mask_values: MaskValues = None,
    only: Annotated[Checks, Option(metavar="CHECKS", help="Run just these: names or prefixes, with commas.")] = None,
    fail_on: Annotated[
        Checks, Option(metavar="CHECKS", help="Exit with 1 if one of these finds a problem or reaches no verdict.")
    ] = None,
    threshold: Annotated[Checks, Option(metavar="CHECK=VALUE", help="Change a check's threshold.")] = None,
    allow: Allow = None,
    cue: Cues = None,
    words: options.Words = True,
    teacher: options.Teacher = True,
    groups: Annotated[
        Checks, Option(metavar="COLUMN...", help="Compare the groups in these columns of a manifest or table.")
    ] = None,
    more_groups: Annotated[Checks, typer.Argument(hidden=True, metavar="COLUMN")] = None,
    accuracy: Annotated[float | None, Option(help="Find the confidence threshold that buys this accuracy.")] = None,
    thorough: Annotated[bool, Option("--thorough", help="Give every check every image.")] = False,
    target: LabelColumn = None,
    verbose: Annotated[bool, Option("--verbose", help="Print every check.")] = False,
    as_json: Json = False,
) -> None:
    """What a model looks at, when it fails, and whether it learned a shortcut.

    With DATA alone: whether the data invites a shortcut, and whether it holds copies.
    """
    from glassnet.auditing.api import checks_for
    from glassnet.auditing.checks import CHECKS
    from glassnet.auditing.report import matching, named_by, report_paths
    from glassnet.core.distributed import together
    from glassnet.data.readers import check_exists
    from glassnet.shortcuts.cues.registry import own_cues

    if more_groups and not groups:  # they are the columns after the first in `--groups sex age`
        raise InputError(f"audit takes one MODEL and one DATA, but {more_groups[0]!r} came as well. Leave it out.")
    if not data and model.weights and model.model and not MODEL.search(model.model):
        model, data = replace(model, model=str(model.weights), weights=None), model.model
    if not data:
        model, data = replace(model, model=""), _data_alone(model)
    *pages, _ = report_paths(out or ["report.html"], [*model.files, data, labels, new] if model.model else [data])
    check_exists(data)
    with together() as team:
        loaded, edits = model.open() if model.model else None, own_cues(options.edits(cue))
        table = checks_for(loaded, edits)
        checks = matching(options.names(only) or "all", list(table))
        gates = options.names(fail_on)
        if fail_on == CONFIGURED.get("fail_on"):  # a project's gates are also for its other audits
            matching(gates, [*CHECKS, *table])
            gates = [gate for gate in gates if set(matching(gate, [*CHECKS, *table])) & set(checks)]
        matching(gates, checks)  # a misspelled check is told now
        thresholds = {name: table[name].threshold for name in named_by(gates, checks) if table[name].advisory}
        thresholds |= dict(map(_threshold, options.names([*CONFIGURED.get("threshold", ()), *(threshold or ())])))
        report = gn.audit(
            loaded,
            data,
            new=new,
            labels=labels,
            teacher=teacher,
            target=target,
            masks=masks,
            mask_values=options.whole_numbers(mask_values, "--mask-values"),
            only=checks,
            thresholds=thresholds,
            allow=options.names(allow),
            cues=edits,
            words=words,
            groups=options.names(groups) + (more_groups or []),
            accuracy=accuracy,
            thorough=thorough,
            seed=model.seed,
            device=model.device,
        )
    if not team.leads:
        return
    failures = report.failures(gates)
    asked = {"command": shlex.join(["glassnet", *ARGUMENTS]), "configured": dict(CONFIGURED)}
    report = replace(report, settings=report.settings | asked | {"failed_on": [each.check for each in failures]})
    report.save(*pages)
    if as_json:
        say_json(report.to_dict())
    else:
        say_report(report, verbose=verbose)
        say(f"Report: {', '.join(str(page.resolve()) for page in pages)}")
    if new and "shift.accuracy" in set(gates) & set(report.settings["absent"]):
        raise InputError("--fail-on names shift.accuracy, which needs labels for some new images. Give --labels.")
    if passed_over := set(named_by(gates, checks)) & set(report.settings["absent"]):
        note(f"--fail-on passes over {len(passed_over)} of its checks, which need a MODEL, --new or --labels.")
    if failures:
        note("Failed on: " + ", ".join(f"{finding.check} ({finding.status})" for finding in failures))
        raise typer.Exit(1)


def _data_alone(model: Model) -> str:
    """With one argument, what typer took for MODEL is DATA."""
    alone = Model(model.model, device=model.device, seed=model.seed)
    if not model.model or (model != alone and not CONFIGURED) or MODEL.search(model.model):
        raise InputError(
            "DATA is missing. Run glassnet audit MODEL DATA, or glassnet audit DATA with no model's options."
        )
    return model.model


def _threshold(text: str) -> tuple[str, float]:
    check, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--threshold is {text!r}. Write it as CHECK=VALUE, such as accuracy=0.8.")
    return check, options.number(value, "--threshold")
