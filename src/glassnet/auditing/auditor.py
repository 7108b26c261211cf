"""`gn.audit`"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.metadata import version
from typing import Any

from glassnet.auditing.checks import CHECKS
from glassnet.auditing.evidence import Evidence
from glassnet.auditing.rows import CLASS_CHECKS, NUMBER_CHECKS, RowEvidence
from glassnet.auditing.running import Check, chosen, run_checks, verdict
from glassnet.classifier import Classifier
from glassnet.data import read_data
from glassnet.data.decoded import announce_skipped
from glassnet.errors import InputError
from glassnet.files import PathLike
from glassnet.layers import Stack
from glassnet.loading import as_classifier
from glassnet.results import Report
from glassnet.shortcuts.repairing import cue_names
from glassnet.tasks import Predictor
from glassnet.tasks.table_model import TableModel


def audit(
    model: Classifier | Stack | TableModel,
    data: Any,
    *,
    masks: PathLike | None = None,
    mask_values: Sequence[int] = (),
    only: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    allow: str | Sequence[str] = (),
    groups: str | Sequence[str] = (),
    accuracy: float | None = None,
    thorough: bool = False,
    target: str | None = None,
    seed: int = 0,
) -> Report:
    """What the model looks at, when it fails, and whether it learned a shortcut.

    `only` and the keys of `thresholds` are checks' names or prefixes. `thorough` gives every check every
    image instead of a sample. `allow` names cues that the model may rightly rely on, and `groups` the
    columns of a manifest or table to compare. The calibration check finds the confidence that buys `accuracy`.
    """
    model = as_classifier(model)
    checks = chosen(checks_for(model), only, thresholds or {})
    if accuracy is not None and not 0 < accuracy <= 1:
        raise InputError(f"The accuracy wanted is {accuracy:g}. Give a share from 0 to 1, such as 0.98 for 98%.")
    columns, allowed = [groups] if isinstance(groups, str) else list(groups), cue_names(allow)
    shared: dict[str, Any] = {"seed": seed, "groups": columns, "accuracies": [accuracy] if accuracy else []}
    evidence: Evidence | RowEvidence
    if isinstance(model, TableModel):
        if masks or allowed:
            raise InputError("--masks and --allow are for images, and this is a table model. Leave them out.")
        evidence = RowEvidence.gather(model, data, target, **shared)
    else:
        dataset = read_data(data, target=target, masks=masks, mask_values=mask_values)
        evidence = Evidence.gather(model, dataset, thorough=thorough, **shared)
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
        },
        notes=tuple(evidence.notes()),
    )


def checks_for(model: Classifier | Predictor) -> Mapping[str, Check]:
    if isinstance(model, TableModel):
        return CLASS_CHECKS if model.classes else NUMBER_CHECKS
    if isinstance(model, Predictor):
        raise InputError(
            f"audit takes image and table models, and this is a {model.task} model. Try evaluate and explain."
        )
    return CHECKS
