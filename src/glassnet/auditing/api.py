"""`gn.audit`"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from glassnet.auditing.checks import CHECKS, cue_check
from glassnet.auditing.data.evidence import DataEvidence
from glassnet.auditing.multi_output import checks_of, run_for_each
from glassnet.auditing.provenance import of_images
from glassnet.auditing.report import Report
from glassnet.auditing.runner import Check, chosen, run_checks, verdict
from glassnet.core.errors import InputError
from glassnet.core.files import PathLike
from glassnet.core.lazy import later
from glassnet.core.progress import note
from glassnet.data import read_data
from glassnet.data.images.store import announce_skipped
from glassnet.data.kinds import Question, questions
from glassnet.shortcuts.cues.registry import Edit, cue_names, own_cues


def audit(
    model: Any,  # a Classifier, a Sequential, a table model or None
    data: Any,
    *,
    new: Any = None,
    labels: PathLike | Mapping[Any, Any] | None = None,
    masks: PathLike | None = None,
    mask_values: Sequence[int] = (),
    only: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    allow: str | Sequence[str] = (),
    cues: Mapping[str, Edit] | None = None,
    words: bool = True,
    teacher: bool = True,
    groups: str | Sequence[str] = (),
    accuracy: float | None = None,
    thorough: bool = False,
    target: str | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Report:
    """What the model looks at, when it fails, and whether it learned a shortcut. With None for the model, whether
    the data invites one.

    Args:
        new: Images from where the model will run; `labels` is a manifest or `{path: class}` for some of them.
        only: Checks' names or prefixes, as are the keys of `thresholds`.
        cues: Edits of your own, each from a PIL image to one whose label should be the same.
        allow: Cues that the model may rightly rely on.
        words: Ask SigLIP to name a confound.
        teacher: Compare new images by DINOv2's features, and not the model's own.
        groups: The columns of a manifest or table to compare.
        accuracy: Find the confidence that buys this.
        thorough: Give every check every image.

    It returns `.decision`, `.verdict`, `.findings`, `[check]` and `.failures(checks)`.

    Examples:
        >>> gn.audit(clf, "digits", only="accuracy").decision
        'pass'
    """
    edits = own_cues(cues)
    if accuracy is not None and not 0 < accuracy <= 1:
        raise InputError(f"The accuracy wanted is {accuracy:g}. Give a share from 0 to 1, such as 0.98 for 98%.")
    columns, allowed = [groups] if isinstance(groups, str) else list(groups), cue_names(allow, edits)
    model = None if model is None else later("models.loading:as_classifier")(model)
    dataset = None
    if _task(model) == "image":
        reading: dict[str, Any] = {"target": target, "masks": masks, "mask_values": mask_values}
        if model is None:
            dataset = read_data(data, **reading)
        else:
            from glassnet.models.classifier.output_order import match_kinds, read_for

            model, dataset = match_kinds(model, read_for(model, data, **reading))
        dataset.require_two_classes()
    kind = dataset.kind if dataset else "classes"
    table = checks_for(model, edits)
    wanted = chosen(checks_of(kind, table), only, thresholds or {})
    if labels is not None and new is None:
        raise InputError("--labels are for the images of --new. Give that folder too.")
    if new is not None and (model is None or _task(model) != "image"):
        raise InputError("--new tries an image model on new images. Give such a MODEL before DATA, or leave it out.")
    given = {name for name, value in (("model", model), ("new", new)) if value is not None}
    if model is not None and not any(given | {"labels"} >= set(check.given) for check in wanted.values()):
        raise InputError("What --only asks for needs new images. Give their folder as --new.")
    graded: dict[str, Any] = {"seed": seed, "groups": columns, "accuracies": [accuracy] if accuracy else []}
    looking: dict[str, Any] = {"thorough": thorough, "words": words, "allowed": allowed}
    unmet = {
        "--only": all(check.given for check in wanted.values()),
        "--cue": edits,
        "--groups": columns,
        "--accuracy": accuracy,
        "--masks": masks,
    }
    if model is None and (option := next((name for name, value in unmet.items() if value), None)):
        raise InputError(f"What {option} asks for needs a model. Give MODEL before DATA, or leave it out.")
    if dataset is None and (masks or allowed or edits):
        raise InputError("--masks, --allow and --cue are for images, and this is a table model. Leave them out.")

    def gather(question: Question | None = None) -> Any:
        if dataset is None:
            from glassnet.auditing.tabular import RowEvidence

            return RowEvidence.gather(model, data, target, **graded)
        asked = question.of(dataset) if question else dataset
        if model is None:
            note(asked.describe())
            return DataEvidence(data=asked, device=device, seed=seed, **looking)
        from glassnet.auditing.model.evidence import Evidence
        from glassnet.shortcuts.shift.new_images import for_question

        clf, there = (
            (model.asked(question), for_question(new, labels, dataset, question))
            if question
            else (model, (new, labels))
        )
        found = Evidence.gather(clf, asked, there[0], there[1], cues=edits, teacher=teacher, **graded, **looking)
        stack.enter_context(clf.remembering())
        return found

    with ExitStack() as stack:
        asked = questions(dataset) if dataset and kind != "classes" else []
        evidence, excused = gather(*asked[:1]), [f"shortcut.{cue}" for cue in allowed]
        given |= {"labels"} if new is not None and evidence.about_data()["new"]["labelled"] else set()
        if not (checks := {name: check for name, check in wanted.items() if given >= set(check.given)}):
            cause = "Run glassnet label" if labels is None else "Those given have no label; fill in the label column"
            raise InputError(f"What --only asks for needs labels for some new images. {cause}.")
        if asked:
            findings = run_for_each(checks, asked, lambda each: evidence if each is asked[0] else gather(each), excused)
        else:
            findings = run_checks(checks, evidence, excused=excused)
    announce_skipped(evidence.skipped(), unit=evidence.unit)
    return Report(
        verdict=verdict(checks, findings),
        findings=findings,
        model=evidence.about_model(),
        data={**evidence.about_data(), "unit": evidence.unit, "skipped": list(evidence.skipped())}
        | ({"sha256": of_images(dataset)} if dataset else {}),
        settings={
            "version": version("glassnet"),
            "date": datetime.now(UTC).date().isoformat(),
            "seed": seed,
            "thorough": thorough,
            "allow": allowed,
            "groups": columns,
            "outputs": kind,
            "left_out": [name for name, check in table.items() if name not in wanted and given >= set(check.given)],
            "absent": [name for name in wanted if name not in checks],
        },
        notes=tuple(evidence.notes()),
    )


def checks_for(model: Any, cues: Iterable[str] = ()) -> Mapping[str, Check]:
    if _task(model) == "image":
        return {
            f"shortcut.{name}": cue_check(name, f"The {name} changes the model's answers.") for name in cues
        } | CHECKS
    if _task(model) != "table":
        raise InputError(
            f"audit takes image and table models, and this is a {model.task} model. Try evaluate and explain."
        )
    from glassnet.auditing.tabular import CLASS_CHECKS, NUMBER_CHECKS

    return CLASS_CHECKS if model.classes else NUMBER_CHECKS


def _task(model: Any) -> str:
    return getattr(model, "task", "image")
