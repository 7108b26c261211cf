"""The table of checks. Among findings of one status, an earlier row is the worse."""

from functools import partial
from operator import attrgetter

from glassnet.auditing.runner import Check
from glassnet.core.lazy import later
from glassnet.core.status import SURVIVES
from glassnet.data.images.corruptions import CORRUPTIONS
from glassnet.shortcuts.confounds.clues import THRESHOLD as SKILL
from glassnet.shortcuts.cues.registry import CUES
from glassnet.shortcuts.cues.registry import THRESHOLD as SHARE

UNTRUSTED = "The model's heat maps cannot be trusted."
LAYERS, MASKS = attrgetter("clf.map_layer"), attrgetter("pool.masks")


def cue_check(name: str, headline: str, needs_masks: bool = False) -> Check:
    run = partial(later("auditing.model.shortcut:shortcut"), name)
    return Check("bias", name.capitalize(), run, SHARE, headline, (MASKS,) * needs_masks)


CHECKS = {
    "shift.accuracy": Check(
        "shift",
        "Accuracy on new images",
        later("auditing.shift:accuracy"),
        0.1,
        "The model does worse on the new images.",
        better=1,
        given=("model", "new", "labels"),
    ),
    **{f"shortcut.{name}": cue_check(name, kind.headline, kind.needs_masks) for name, kind in reversed(CUES.items())},
    "shortcut.confound": Check(
        "bias",
        "Confound",
        later("auditing.data.confound:confound"),
        SKILL,
        "Something other than the subject gives the label away.",
        given=(),
    ),
    "shift.answers": Check(
        "shift",
        "Answers on new images",
        later("auditing.shift:answers"),
        0.2,
        "The model's answers have moved on the new images.",
        given=("model", "new"),
    ),
    "shift.images": Check(
        "shift",
        "Look of the new images",
        later("auditing.shift:images"),
        0.3,
        "The new images differ from the old.",
        given=("model", "new"),
    ),
    "accuracy": Check(
        "reliability",
        "Accuracy",
        later("auditing.model.accuracy:accuracy"),
        0.5,
        "The model fails on whole classes.",
        better=1,
    ),
    "data.duplicates": Check(
        "reliability",
        "Copies",
        later("auditing.data.duplicates:duplicates"),
        0.01,
        "Some scored images are copies.",
        given=(),
    ),
    "groups": Check(
        "bias", "Groups", later("auditing.model.groups:groups"), 0.1, "The model does worse for some groups."
    ),
    "slices": Check(
        "bias",
        "Weak slices",
        later("auditing.model.slices:slices"),
        0.2,
        "The model fails on a particular kind of image.",
    ),
    "data.labels": Check(
        "reliability", "Wrong labels", later("auditing.model.label_noise:labels"), 0.02, "Many labels look wrong."
    ),
    **{
        f"corruption.{name}": Check(
            "reliability",
            "JPEG" if name == "jpeg" else name.capitalize(),
            partial(later("auditing.model.corruption:corruption"), name),
            0.1,
            f"A mild change breaks the model: {name}.",
        )
        for name in CORRUPTIONS
    },
    "calibration": Check(
        "reliability",
        "Calibration",
        later("auditing.model.calibration:calibration"),
        0.1,
        "The model's confidence is misleading.",
    ),
    "adversarial": Check(
        "reliability",
        "Invisible changes",
        later("auditing.model.adversarial:adversarial"),
        0.5,
        "An invisible change can fool the model.",
        advisory=True,
    ),
    "explanation.deletion": Check(
        "understanding", "Heat maps", later("auditing.model.explanation:deletion"), 0.0, UNTRUSTED, better=1
    ),
    "explanation.insertion": Check(
        "understanding",
        "Heat maps: enough alone",
        later("auditing.model.explanation:insertion"),
        0.0,
        UNTRUSTED,
        better=1,
    ),
    "explanation.randomisation": Check(
        "understanding",
        "Heat maps: tied to the weights",
        later("auditing.model.explanation:randomisation"),
        SURVIVES,
        UNTRUSTED,
    ),
    "explanation.concepts": Check(
        "understanding", "Concepts", later("auditing.model.concepts:concepts"), 0.0, needs=(LAYERS,), better=0
    ),
}
