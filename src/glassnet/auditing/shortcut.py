"""A cue's swap test, as a finding."""

from dataclasses import asdict

import numpy as np

from glassnet.auditing.evidence import Evidence
from glassnet.auditing.wording import bar, listed
from glassnet.data.dataset import rank_in_class
from glassnet.render.exhibits import Bars, Card, Exhibit, Gallery, Table
from glassnet.render.page import percent
from glassnet.render.pictures import picture
from glassnet.results import Finding
from glassnet.shortcuts import CUES
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.reliance import Reliance, measure_reliance
from glassnet.shortcuts.swap import Swaps

PAIRS = 6


def shortcut(name: str, evidence: Evidence, threshold: float) -> Finding:
    pool = evidence.pool
    cue = CUES[name](pool)
    found = measure_reliance(evidence.clf, cue, pool, evidence.pool_logits, threshold)
    summary, advice = _words(evidence, cue, found)
    swaps, estimate = found.swaps, found.estimate
    exhibits: list[Exhibit] = [_pairs(evidence, cue, found, swaps), _accuracies(cue, swaps)] if swaps else []
    if len(found.by_class) > 2:
        bars = [bar(evidence.name(c), e, c in found.classes) for c, e in list(found.by_class.items())[:60]]
        exhibits.append(Bars("By class, strongest first", bars, threshold=threshold))
    return Finding(
        status=found.status,
        value=estimate.value if estimate else None,
        interval=(estimate.low, estimate.high) if estimate else None,
        n=len(np.unique(swaps.rows)) if swaps else len(pool),
        control=found.control,
        classes=tuple(evidence.data.classes[c] for c in found.classes),
        summary=summary,
        advice=advice,
        measure="Share of the decision",
        rule=(
            f"The share is 0% if the model ignores the {cue.noun} and 100% if nothing else counts. "
            "It is a problem from "
            f"{percent(threshold)}, overall or for one class. "
            "The control is what the harmless edit costs by itself."
        ),
        split=pool.images.data.split_names(),
        details={
            **({"gap": asdict(swaps.gap()), "accuracy": _accuracy(swaps)} if swaps else {}),
            "by_class": {evidence.data.classes[c]: asdict(e) for c, e in found.by_class.items()},
        },
        exhibits=[*exhibits, cue.show(pool)],
    )


def _accuracy(swaps: Swaps) -> dict[str, float]:
    return {name: float(swaps.right(getattr(swaps, name)).mean()) for name in ("original", "control", "swapped")}


def _words(evidence: Evidence, cue: Cue, found: Reliance) -> tuple[str, str]:
    if found.status == "inconclusive" or found.swaps is None:
        return f"The {cue.noun} test reached no verdict: {found.doubt}.", found.remedy
    swaps = found.swaps
    trials = np.isin(swaps.labels, found.classes) | np.isin(swaps.rivals, found.classes) | (not found.classes)
    own, other = (percent(swaps.right(answers)[trials].mean()) for answers in (swaps.control, swaps.swapped))
    result = (
        f"it gets {own} right with a {cue.noun} from the image's own class, and {other} with one from another class"
    )
    if found.status == "ok":
        return f"The model does not rely on the {cue.noun}: {result}.", ""
    names = listed([evidence.name(c) for c in found.classes])
    return (f"The model relies on the {cue.noun} to recognise {names}: {result}.", f"{cue.advice}, and train again.")


def _accuracies(cue: Cue, swaps: Swaps) -> Table:
    rows = []
    for title, answers in (
        ("Unedited", swaps.original),
        (f"Own class's {cue.noun} (control)", swaps.control),
        (f"Another class's {cue.noun}", swaps.swapped),
    ):
        right = swaps.measure(swaps.right(answers))
        rows.append([title, percent(right.value), f"{percent(max(right.low, 0))} to {percent(right.high)}"])
    gap = swaps.gap()
    rows.append(["Gap between the last two", percent(gap.value), f"{percent(gap.low)} to {percent(gap.high)}"])
    return Table("Accuracy, over every trial", ["Images", "Accuracy", "95% interval"], rows)


def _pairs(evidence: Evidence, cue: Cue, found: Reliance, swaps: Swaps) -> Gallery:
    pool, cards = evidence.pool, []
    for trial in _telling(found, swaps):
        row, label = swaps.rows[trial], swaps.labels[trial]
        edited = cue.move(pool, np.array([row, row]), np.array([swaps.same[trial], swaps.other[trial]])).numpy()
        views = (
            (pool.photo(row), "unedited", swaps.original),
            (picture(edited[0]), f"“{evidence.name(label)}” {cue.noun}", swaps.control),
            (picture(edited[1]), f"“{evidence.name(swaps.rivals[trial])}” {cue.noun}", swaps.swapped),
        )
        tiles = [
            evidence.tile(image, caption, label, said.predicted[trial], said.confidence[trial])
            for image, caption, said in views
        ]
        cards.append(Card(tiles, evidence.name(label), pool.images.data.names[row]))
    note = "The clearest cases of each class." if found.status == "problem" else "A random sample of the trials."
    return Gallery(
        f"The same image with another {cue.noun}", cards, f"{note} Under each picture is the model's answer."
    )


def _telling(found: Reliance, swaps: Swaps) -> list[int]:
    """For a problem, trials where the swap alone changed the answer. Classes take turns; no image is used twice."""
    trials = np.arange(len(swaps.rows))  # already in random order within each class
    if found.status == "problem":
        flipped = (swaps.right(swaps.original) * swaps.right(swaps.control) > 0) & (
            swaps.swapped.predicted == swaps.rivals
        )
        clarity = np.minimum(swaps.control.margin, -swaps.swapped.margin)
        named = np.isin(swaps.labels, found.classes) | np.isin(swaps.rivals, found.classes)
        trials = np.lexsort((-clarity, ~flipped, ~named))
        trials = trials[(flipped & named)[trials]] if (flipped & named).any() else trials
    for used in (swaps.rows, swaps.other):
        trials = trials[np.sort(np.unique(used[trials], return_index=True)[1])]
    return trials[np.argsort(rank_in_class(swaps.labels[trials]), kind="stable")][:PAIRS].tolist()
