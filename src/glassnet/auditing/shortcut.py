"""A cue's swap test, as a finding."""

from dataclasses import asdict, replace

import numpy as np

from glassnet.auditing.evidence import Evidence
from glassnet.auditing.wording import bar, figure, listed
from glassnet.intervals import proportion
from glassnet.render.exhibits import Bars, Card, Exhibit, Gallery, Table
from glassnet.render.page import percent
from glassnet.render.pictures import picture
from glassnet.results import Finding
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.reliance import Reliance
from glassnet.shortcuts.swap import Swaps

PAIRS = 6
SHARE = "Share of the decision", "The share is 0% if the model ignores the {} and 100% if nothing else counts."
PULL = "Answers that follow it", "This counts answers that move to a class when given its {}."


def shortcut(name: str, evidence: Evidence, threshold: float) -> Finding:
    found, pool, classes = evidence.diagnosis.of(name, threshold), evidence.diagnosis.pool, evidence.data.classes
    cue, swaps = found.cue, found.swaps
    measure, meaning = PULL if cue.searched else SHARE
    in_data = {
        classes[c]: {"cue": cue.describe(c), "class": asdict(link.inside), "others": asdict(link.outside)}
        for c, link in cue.links.items()
    }
    finding = Finding(
        status=found.status,
        n=len(pool),
        control=found.control,
        threshold=found.limit,
        classes=tuple(classes[c] for c in found.classes),
        summary=_summary(evidence, found),
        advice=_advice(name, found),
        measure=measure,
        rule=(
            f"{meaning.format(cue.noun)} It is a problem from {percent(found.limit or threshold)}, "
            "overall or for one class. "
            "The control is what the harmless edit does by itself."
        ),
        split=pool.images.data.split_names(),
        details={
            "data_has_cue": bool(in_data),
            "model_relies": {"problem": True, "ok": False}.get(found.status),
            "in_data": in_data,
        },
        exhibits=[
            *_in_data(evidence, cue),
            *([cue.show(evidence.diagnosis.sample)] if cue.links or not cue.searched else []),
        ],
    )
    if swaps is None:
        if finding.status != "ok":
            return finding
        rule = (
            f"The data was searched for {cue.sought.removesuffix(' of its own')} that goes with a class. "
            "A cue that these images lack cannot be tested."
        )
        return replace(finding, **figure(proportion(np.zeros(len(pool)))), measure="Images found with one", rule=rule)
    exhibits: list[Exhibit] = [_pairs(evidence, found, swaps), _accuracies(cue, swaps)]
    if len(found.by_class) > 2:
        bars = [bar(evidence.name(c), e, c in found.classes) for c, e in list(found.by_class.items())[:60]]
        exhibits.append(Bars(f"{measure}, by class", bars, threshold=threshold))
    details = {
        "gap": asdict(swaps.gap()),
        "accuracy": {arm: float(swaps.right(getattr(swaps, arm)).mean()) for arm in ("original", "control", "swapped")},
        "by_class": {classes[c]: asdict(estimate) for c, estimate in found.by_class.items()},
    }
    return replace(
        finding,
        **{**(figure(found.estimate) if found.estimate else {}), "n": len(np.unique(swaps.rows))},
        details=finding.details | details,
        exhibits=[*exhibits, *finding.exhibits],
    )


def _summary(evidence: Evidence, found: Reliance) -> str:
    cue, swaps = found.cue, found.swaps
    first = next(iter([c for c in found.classes if c in cue.links] or cue.links), None)
    has = (
        "" if first is None or not cue.searched else f"Images of “{evidence.name(first)}” have {cue.describe(first)}. "
    )
    if found.status == "inconclusive":
        return f"{has}The {cue.noun} test reached no verdict: {found.doubt}."
    if swaps is None:
        return f"No class has {cue.sought}."
    trials = swaps.involving(found.classes)
    own, other = (percent(swaps.right(answers)[trials].mean()) for answers in (swaps.control, swaps.swapped))
    result = (
        f"it gets {own} right with a {cue.noun} from the image's own class, and {other} with one from another class"
    )
    apart = f", apart from the {' and '.join(found.held)}" if found.held else ""
    if found.status == "ok":
        opening = "Backgrounds differ by class, but the" if cue.links and not cue.searched else "The"
        return f"{has}{opening} model does not rely on the {cue.noun}{apart}: {result}."
    names = f" to recognise {listed([evidence.name(c) for c in found.classes])}" if found.classes else ""
    return f"{has}The model relies on the {cue.noun}{names}{apart}: {result}.{_memorised(found, swaps, trials)}"


def _memorised(found: Reliance, swaps: Swaps, trials: np.ndarray) -> str:
    """Why the figure may be far above the fall in accuracy."""
    if found.by_margin:
        lost = 1 - swaps.swapped.margin[trials].sum() / swaps.control.margin[trials].sum()
        return f" It trained on most of these images, and still loses {percent(lost)} of its margin on them."
    hidden = (swaps.swapped.predicted != swaps.swapped.if_new)[trials].mean()
    if not found.cue.searched or found.estimate is None or hidden < 0.05:
        return ""
    return (
        " It is surer of the images that it trained on; allowing for that, "
        f"{percent(found.estimate.value)} of answers follow the {found.cue.noun}."
    )


def _advice(name: str, found: Reliance) -> str:
    if found.status != "problem":
        return found.remedy
    return (
        f"{found.cue.advice}, or run glassnet repair. If the {found.cue.noun} is rightly part of the answer, "
        f"record that with --allow {name}."
    )


def _in_data(evidence: Evidence, cue: Cue) -> list[Exhibit]:
    rows = [
        [
            evidence.name(c),
            cue.describe(c),
            *(
                f"{percent(e.value)} ({percent(e.low)} to {percent(e.high)}, n = {e.n})"
                for e in (link.inside, link.outside)
            ),
        ]
        for c, link in list(cue.links.items())[:20]
    ]
    note = "Found in half of the images and counted in the other half. This is about the data, not the model."
    return (
        [Table("Does the data have this cue?", ["Class", "Cue", "Its images", "Other images"], rows, note)]
        if rows
        else []
    )


def _accuracies(cue: Cue, swaps: Swaps) -> Table:
    arms = {
        "Unedited": swaps.original,
        f"Own class's {cue.noun} (control)": swaps.control,
        f"Another class's {cue.noun}": swaps.swapped,
    }
    rows = []
    for title, answers in arms.items():
        right = swaps.measure(swaps.right(answers))
        rows.append([title, percent(right.value), f"{percent(max(right.low, 0))} to {percent(right.high)}"])
    gap = swaps.gap()
    rows.append(["Gap between the last two", percent(gap.value), f"{percent(gap.low)} to {percent(gap.high)}"])
    return Table("Does the model rely on it?", ["Images", "Accuracy", "95% interval"], rows)


def _pairs(evidence: Evidence, found: Reliance, swaps: Swaps) -> Gallery:
    pool, cue, cards = evidence.diagnosis.pool, found.cue, []
    for trial in swaps.spread(_telling(found, swaps), PAIRS):
        rows, label = swaps.rows[[trial, trial]], swaps.labels[trial]
        edited = cue.move(pool, pool.pixels(rows), rows, np.array([swaps.same[trial], swaps.other[trial]])).numpy()
        views = (
            (pool.photo(rows[0]), "unedited", swaps.original),
            (picture(edited[0]), f"{cue.noun} as in “{evidence.name(label)}”", swaps.control),
            (picture(edited[1]), f"{cue.noun} as in “{evidence.name(swaps.rivals[trial])}”", swaps.swapped),
        )
        tiles = [
            evidence.tile(image, caption, label, said.predicted[trial], said.confidence[trial])
            for image, caption, said in views
        ]
        cards.append(Card(tiles, evidence.name(label), pool.images.data.names[rows[0]]))
    note = "The clearest cases of each class." if found.status == "problem" else "A random sample of the trials."
    return Gallery(
        f"The same image with another class's {cue.noun}",
        cards,
        f"{note} Under each picture is the model's answer.",
        shown=PAIRS if found.status == "problem" else 2,
    )


def _telling(found: Reliance, swaps: Swaps) -> np.ndarray:
    """For a problem, the trials in which the swap alone changed the answer, clearest first."""
    if found.status != "problem":
        return np.arange(len(swaps.rows))  # in random order within each class
    flipped = (swaps.right(swaps.original) * swaps.right(swaps.control) > 0) & (swaps.swapped.predicted == swaps.rivals)
    flipped &= swaps.involving(found.classes)
    trials = np.argsort(-np.minimum(swaps.control.margin, -swaps.swapped.margin), kind="stable")
    return trials[flipped[trials]] if flipped.any() else trials
