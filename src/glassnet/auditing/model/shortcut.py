"""A cue's swap test, as a finding."""

from dataclasses import asdict
from typing import Any

import numpy as np

from glassnet.auditing.model.evidence import Evidence
from glassnet.auditing.phrases import bar, examples, figure, listed
from glassnet.auditing.report import Finding
from glassnet.core.intervals import rate
from glassnet.render.exhibits import Bars, Card, Exhibit, Gallery, Table
from glassnet.render.page import percent
from glassnet.render.pictures import picture
from glassnet.shortcuts.cues.background import Background
from glassnet.shortcuts.reliance import Reliance
from glassnet.shortcuts.swap import Swaps

PAIRS = 6
SHARE, EARNS = "Share of the decision", "Share times the tie to the class"


def shortcut(name: str, evidence: Evidence, threshold: float) -> Finding:
    found, pool, classes = evidence.diagnosis.of(name, threshold), evidence.diagnosis.pool, evidence.data.classes
    cue, swaps, scope = found.cue, found.swaps, found.deciding
    estimate, measure, limit = found.shares.get(scope), SHARE, threshold
    if found.status == "ok" and (estimate is None or estimate.high >= threshold):  # so the tie is what clears it
        estimate, measure, limit = found.earned[scope], EARNS, cue.earns * threshold
    details: dict[str, Any] = {
        "data_has_cue": bool(found.tied),
        "model_relies": {"problem": True, "ok": False}.get(found.status),
        "in_data": {classes[c]: {"cue": cue.describe(c), "skill": asdict(cue.ties[c])} for c in found.tied},
        "by_class": {classes[c]: asdict(share) for c, share in found.shares.items() if c is not None},
    }
    exhibits: list[Exhibit] = []
    if swaps is not None:
        arms = {arm: float(swaps.right(getattr(swaps, arm)).mean()) for arm in ("original", "control", "swapped")}
        details |= {"gap": asdict(swaps.gap()), "accuracy": arms}
        turned = (swaps.right(swaps.control) > swaps.right(swaps.swapped)) & (found.status == "problem")
        rows, first = np.unique(swaps.rows[turned], return_index=True)
        said = swaps.swapped.predicted[turned][first]
        details["examples"] = examples(pool.images.data, rows, said, f"with the {cue.noun} swapped")
        exhibits = [_pairs(evidence, found, swaps), _accuracies(found, swaps), *_by_class(evidence, found, threshold)]
    if isinstance(cue, Background):
        details["masks"] = pool.masks.origin if cue.has_masks(pool) else "middle"
    tie = (
        f", if that times the skill of the {cue.noun} alone reaches {percent(cue.earns * threshold)}"
        if cue.borrowed
        else ""
    )
    return Finding(
        status=found.status,
        **{**(figure(estimate) if estimate else {}), "n": len(np.unique(swaps.rows)) if swaps else len(pool)},
        control=swaps.harm() if swaps and cue.borrowed and measure == SHARE else None,
        threshold=limit,
        classes=tuple(classes[c] for c in found.classes),
        summary=_summary(evidence, found) + _edit_used(evidence, found),
        advice=_advice(name, found),
        measure=measure,
        rule=(
            f"The share of the logit margin is 0% if the model ignores the {cue.noun} and 100% if nothing else counts. "
            f"It is a problem from {percent(threshold)}, overall or for one class{tie}. The figure is for "
            + ("all the classes together." if scope is None else f"“{evidence.name(scope)}”.")
        ),
        split=pool.images.data.split_names(),
        details=details,
        exhibits=[*exhibits, *cue.show(pool)],
    )


def _summary(evidence: Evidence, found: Reliance) -> str:
    cue, swaps = found.cue, found.swaps
    first = next(iter([c for c in found.classes if c in found.tied] or found.tied * (found.status != "ok")), None)
    has = "" if first is None else f"Images of “{evidence.name(first)}” {cue.describe(first)}. "
    if found.status == "inconclusive":
        return f"{has}The {cue.noun} test reached no verdict: {found.doubt}."
    if swaps is None or not found.shares:
        return f"The data does not tie the {cue.noun} to any class."
    trials = swaps.about(found.classes)
    own, other = (percent(swaps.right(answers)[trials].mean()) for answers in (swaps.control, swaps.swapped))
    result = f"it gets {own} right with the {cue.noun} of the image's own class, and {other} with another's"
    if not cue.borrowed:
        result = f"it gets {own} of these images right as they are, and {other} once they are edited"
    apart = f", apart from the {' and '.join(found.held)}" if found.held else ""
    if found.status == "ok" and found.followed:
        return (
            f"The data ties the {cue.noun} too loosely to any class for it to be a shortcut. The model does react to "
            f"the swap, which may carry some of the subject along: {result}."
        )
    if found.status == "ok":
        return f"No reliance on the {cue.noun} was found{apart}: {result}."
    names = listed([evidence.name(c) for c in found.classes]) if found.classes else "the classes"
    share = found.shares[found.deciding].value
    taken = f" That is {percent(share)} of the decision." if share <= 1 else " That outweighs all else."
    if not cue.borrowed:
        return f"The {cue.noun} changes the model's answers for {names}: {result}.{taken}"
    return f"{has}The model relies on the {cue.noun} to recognise {names}{apart}: {result}.{taken}"


def _edit_used(evidence: Evidence, found: Reliance) -> str:
    pool = evidence.diagnosis.pool
    if not isinstance(found.cue, Background) or found.cue.has_masks(pool):
        return ""
    why = pool.masks.missing or "the objects could not be cut out cleanly."
    return f" The outer 40% of each picture was swapped, because {why}"


def _advice(name: str, found: Reliance) -> str:
    if found.status == "problem":
        return (
            f"{found.cue.advice}, or run glassnet repair. If the {found.cue.noun} is rightly part of the answer, "
            f"record that with --allow {name}."
        )
    return "Look at the edited images, and audit on more images or with --thorough." * (found.status != "ok")


def _by_class(evidence: Evidence, found: Reliance, threshold: float) -> list[Bars]:
    shares = sorted(((c, s) for c, s in found.shares.items() if c is not None), key=lambda item: -item[1].value)
    bars = [bar(evidence.name(c), share, c in found.classes) for c, share in shares[:60]]
    return [Bars(f"{SHARE}, by class", bars, threshold=threshold)] * (len(bars) > 2)


def _accuracies(found: Reliance, swaps: Swaps) -> Table:
    noun, arms = found.cue.noun, {"Unedited": swaps.original, f"With the {found.cue.noun}": swaps.swapped}
    if found.cue.borrowed:
        arms = {
            "Unedited": swaps.original,
            f"Own class's {noun} (control)": swaps.control,
            f"Another class's {noun}": swaps.swapped,
        }
    rows = []
    for title, answers in arms.items():
        right = rate(swaps.right(answers), swaps.rows)
        rows.append([title, percent(right.value), f"{percent(max(right.low, 0))} to {percent(right.high)}"])
    gap = swaps.gap()
    rows.append(["Gap between the last two", percent(gap.value), f"{percent(gap.low)} to {percent(gap.high)}"])
    return Table("Does the model rely on it? All classes together", ["Images", "Accuracy", "95% interval"], rows)


def _pairs(evidence: Evidence, found: Reliance, swaps: Swaps) -> Gallery:
    pool, cue, cards = evidence.diagnosis.pool, found.cue, []
    for trial in swaps.spread(_telling(found, swaps), PAIRS):
        rows, label = swaps.rows[[trial, trial]], swaps.labels[trial]
        edited = cue.move(pool, pool.pixels(rows), rows, np.array([swaps.same[trial], swaps.other[trial]])).numpy()
        views = [
            (pool.photo(rows[0]), "unedited", swaps.original),
            (picture(edited[1]), f"with the {cue.noun}", swaps.swapped),
        ]
        if cue.borrowed:
            views[1:] = [
                (picture(edited[0]), f"{cue.noun} as in “{evidence.name(label)}”", swaps.control),
                (picture(edited[1]), f"{cue.noun} as in “{evidence.name(swaps.rivals[trial])}”", swaps.swapped),
            ]
        tiles = [
            evidence.tile(image, caption, label, said.predicted[trial], said.confidence[trial])
            for image, caption, said in views
        ]
        cards.append(Card(tiles, evidence.name(label), pool.images.data.names[rows[0]]))
    note = "The clearest cases of each class." if found.status == "problem" else "A random sample of the trials."
    whose = "another class's" if cue.borrowed else "the"
    return Gallery(
        f"The same image with {whose} {cue.noun}",
        cards,
        f"{note} Under each picture is the model's answer.",
        shown=PAIRS if found.status == "problem" else 2,
    )


def _telling(found: Reliance, swaps: Swaps) -> np.ndarray:
    """For a problem, the trials in which the swap alone changed the answer, clearest first."""
    if found.status != "problem":
        return np.arange(len(swaps.rows))  # they are in random order
    flipped = (swaps.right(swaps.original) * swaps.right(swaps.control) > 0) & (swaps.swapped.predicted == swaps.rivals)
    about = swaps.about(found.classes)
    trials = np.argsort(-np.minimum(swaps.control.margin, -swaps.swapped.margin), kind="stable")
    return trials[(flipped & about)[trials]] if (flipped & about).any() else trials[about[trials]]
