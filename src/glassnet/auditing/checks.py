"""The table of checks. Among findings of one status, an earlier row is the worse."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from glassnet.auditing.accuracy import accuracy
from glassnet.auditing.adversarial import adversarial
from glassnet.auditing.calibration import calibration
from glassnet.auditing.concepts import concepts
from glassnet.auditing.confound import confound
from glassnet.auditing.corruption import corruption
from glassnet.auditing.duplicates import duplicates
from glassnet.auditing.explanation import deletion, insertion, randomisation
from glassnet.auditing.groups import groups
from glassnet.auditing.labels import labels
from glassnet.auditing.running import Check
from glassnet.auditing.shortcut import shortcut
from glassnet.auditing.slices import slices
from glassnet.confounds.clues import THRESHOLD as SKILL
from glassnet.data.corruptions import CORRUPTIONS
from glassnet.results.ranking import SURVIVES
from glassnet.shortcuts import CUES
from glassnet.shortcuts.reliance import THRESHOLD as SHARE

UNTRUSTED = "The model's heat maps cannot be trusted."
LAYERS, MASKS = attrgetter("clf.map_layer"), attrgetter("diagnosis.pool.masks")


def cue_check(name: str, headline: str, needs: tuple[Callable[[Any], object], ...] = ()) -> dict[str, Check]:
    return {f"shortcut.{name}": Check("bias", name.capitalize(), partial(shortcut, name), SHARE, headline, needs)}


CHECKS = {
    **{
        key: check
        for name, cue in reversed(CUES.items())
        for key, check in cue_check(name, cue.headline, (MASKS,) * (name in ("background", "colour"))).items()
    },
    "shortcut.confound": Check(
        "bias", "Confound", confound, SKILL, "Something other than the subject gives the label away.", needs_model=False
    ),
    "accuracy": Check("reliability", "Accuracy", accuracy, 0.5, "The model fails on whole classes.", better=1),
    "data.duplicates": Check(
        "reliability", "Copies", duplicates, 0.01, "Some scored images are copies.", needs_model=False
    ),
    "groups": Check("bias", "Groups", groups, 0.1, "The model does worse for some groups."),
    "slices": Check("bias", "Weak slices", slices, 0.2, "The model fails on a particular kind of image."),
    "data.labels": Check("reliability", "Wrong labels", labels, 0.02, "Many labels look wrong."),
    **{
        f"corruption.{name}": Check(
            "reliability",
            "JPEG" if name == "jpeg" else name.capitalize(),
            partial(corruption, name),
            0.1,
            f"A mild change breaks the model: {name}.",
        )
        for name in CORRUPTIONS
    },
    "calibration": Check("reliability", "Calibration", calibration, 0.1, "The model's confidence is misleading."),
    "adversarial": Check(
        "reliability", "Invisible changes", adversarial, 0.5, "An invisible change can fool the model.", advisory=True
    ),
    "explanation.deletion": Check("understanding", "Heat maps", deletion, 0.0, UNTRUSTED, better=1),
    "explanation.insertion": Check("understanding", "Heat maps: enough alone", insertion, 0.0, UNTRUSTED, better=1),
    "explanation.randomisation": Check(
        "understanding", "Heat maps: tied to the weights", randomisation, SURVIVES, UNTRUSTED
    ),
    "explanation.concepts": Check("understanding", "Concepts", concepts, 0.0, needs=(LAYERS,), better=0),
}
