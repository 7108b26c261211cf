"""`gn.audit`"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import reduce
from importlib.metadata import version
from operator import or_
from typing import Any

from glassnet.auditing.checks import CHECKS, cue_check
from glassnet.auditing.data_evidence import DataEvidence
from glassnet.auditing.evidence import Evidence
from glassnet.auditing.rows import CLASS_CHECKS, NUMBER_CHECKS, RowEvidence
from glassnet.auditing.running import Check, chosen, run_checks, verdict
from glassnet.classifier import Classifier
from glassnet.classifier.devices import pick_device
from glassnet.data import read_data
from glassnet.data.decoded import announce_skipped
from glassnet.errors import InputError
from glassnet.files import PathLike
from glassnet.layers import Stack
from glassnet.loading import as_classifier
from glassnet.results import Report
from glassnet.shortcuts.custom import Edit
from glassnet.shortcuts.diagnosis import cue_names, own_cues
from glassnet.tasks import Predictor
from glassnet.tasks.table_model import TableModel


def audit(
    model: Classifier | Stack | TableModel | None,
    data: Any,
    *,
    masks: PathLike | None = None,
    mask_values: Sequence[int] = (),
    only: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    allow: str | Sequence[str] = (),
    cues: Mapping[str, Edit] | None = None,
    words: bool = True,
    groups: str | Sequence[str] = (),
    accuracy: float | None = None,
    thorough: bool = False,
    target: str | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Report:
    """What the model looks at, when it fails, and whether it learned a shortcut. With None for the model, whether
    the data invites one.

    `only` and the keys of `thresholds` are checks' names or prefixes. `thorough` gives every check every image
    instead of a sample. `cues` are edits of your own, each from a PIL image to one whose label should be the same.
    `allow` names cues that the model may rightly rely on, and `groups` the columns of a manifest or table to compare.
    Without `words`, SigLIP is not asked to name a confound. The calibration check finds the confidence that buys
    `accuracy`. `device` is for the encoders when there is no model.
    """
    model, edits = None if model is None else as_classifier(model), own_cues(cues)
    wanted = chosen(checks_for(model, edits), only, thresholds or {})
    checks = {name: check for name, check in wanted.items() if model is not None or not check.needs_model}
    if accuracy is not None and not 0 < accuracy <= 1:
        raise InputError(f"The accuracy wanted is {accuracy:g}. Give a share from 0 to 1, such as 0.98 for 98%.")
    columns, allowed = [groups] if isinstance(groups, str) else list(groups), cue_names(allow, edits)
    graded: dict[str, Any] = {"groups": columns, "accuracies": [accuracy] if accuracy else []}
    evidence: DataEvidence | RowEvidence
    if isinstance(model, TableModel):
        if masks or allowed or edits:
            raise InputError("--masks, --allow and --cue are for images, and this is a table model. Leave them out.")
        evidence = RowEvidence.gather(model, data, target, seed=seed, **graded)
    else:
        unmet = {"--only": not checks, "--cue": edits, "--groups": columns, "--accuracy": accuracy}
        if model is None and (option := next((name for name, given in unmet.items() if given), None)):
            raise InputError(f"What {option} asks for needs a model. Give MODEL before DATA, or leave it out.")
        dataset = read_data(data, target=target, masks=masks, mask_values=mask_values)
        dataset.require_two_classes()
        shared: dict[str, Any] = {"seed": seed, "thorough": thorough, "words": words, "allowed": allowed}
        if model is None:
            evidence = DataEvidence(data=dataset, device=pick_device(device), **shared)
        else:
            evidence = Evidence.gather(model, dataset, cues=edits, **graded, **shared)
    with model.remembering() if isinstance(model, Classifier) else nullcontext():
        findings = run_checks(checks, evidence, excused=[f"shortcut.{cue}" for cue in allowed])
    announce_skipped(evidence.skipped(), unit=evidence.unit)
    return Report(
        verdict=verdict(checks, findings),
        findings=findings,
        model=evidence.about_model(),
        data={**evidence.about_data(), "unit": evidence.unit, "skipped": list(evidence.skipped())},
        settings={
            "version": version("glassnet"),
            "seed": seed,
            "thorough": thorough,
            "allow": allowed,
            "groups": columns,
            "absent": [name for name in wanted if name not in checks],
        },
        notes=tuple(evidence.notes()),
    )


def checks_for(model: Classifier | Predictor | None, cues: Iterable[str] = ()) -> Mapping[str, Check]:
    if isinstance(model, TableModel):
        return CLASS_CHECKS if model.classes else NUMBER_CHECKS
    if isinstance(model, Predictor):
        raise InputError(
            f"audit takes image and table models, and this is a {model.task} model. Try evaluate and explain."
        )
    own = (cue_check(name, f"The {name} changes the model's answers.") for name in cues)
    return reduce(or_, own, {}) | CHECKS
