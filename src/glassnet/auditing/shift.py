"""The model on new images, as findings."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from glassnet.auditing.model.evidence import Evidence
from glassnet.auditing.phrases import bar, count, examples, figure, joined
from glassnet.auditing.report import Finding
from glassnet.core.errors import Unsupported
from glassnet.core.intervals import Estimate, difference, less, proportion
from glassnet.core.status import decide, worst
from glassnet.data.dataset import rank_in_class
from glassnet.render.exhibits import Bars, Card, Gallery, Table, Tile
from glassnet.render.page import percent
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.colours import border_tint
from glassnet.shortcuts.confounds.words import words_for
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.difference import disagreements, moves, separability, unfamiliarity
from glassnet.shortcuts.shift.selection import class_losses, estimated, representing, unmeasured

ONE_CLASS = 2.5  # times the threshold: a class has few images, and its answers are themselves a selection
NAMED = 0.4  # the skill or gap from which a difference is put into words
SHOWN = 8
LABEL_SOME = (
    "Only labels can tell what this costs. Run glassnet label, then audit again with --labels, or mend the model "
    "with glassnet repair --new."
)
MORE = "Audit with more images, new and old."


def _unless_copied(check: Callable[[Evidence, float], Finding]) -> Callable[[Evidence, float], Finding]:
    def checked(evidence: Evidence, threshold: float) -> Finding:
        found = check(evidence, threshold)
        if found.status != "ok" or not (doubt := evidence.shift.doubt):
            return found
        advice = "Give --new images from where the model will run."
        return replace(found, status="inconclusive", summary=f"{doubt} {found.summary}", advice=advice)

    return checked


@_unless_copied
def images(evidence: Evidence, threshold: float) -> Finding:
    shift = evidence.shift
    skills = separability(shift)
    limits = {c: threshold if c is None else min(ONE_CLASS * threshold, 1) for c in skills}
    statuses = {c: decide(skill, limits[c], tests=len(skills)) for c, skill in skills.items()}
    status, apart = worst(statuses.values()), [c for c in skills if c is not None and statuses[c] == "problem"]
    scope = None if statuses[None] == status else max(skills, key=lambda c: (statuses[c] == status, skills[c].value))
    among = "with the same answer" if scope is None else f"that are both called “{evidence.name(scope)}”"
    told = (
        f"Given a new image and an old one {among}, a probe picks the new one {percent((1 + skills[scope].value) / 2)} "
        "of the time, where chance is 50%."
    )
    opening = {"problem": "The new images differ from the old.", "ok": "The new images look like the old."}
    how = _in_words(evidence, shift, scope) if status == "problem" else []
    strange = np.argsort(-unfamiliarity(shift), kind="stable")
    by_class = [bar(evidence.name(c), skills[c], c in apart) for c in skills if c is not None]
    return Finding(
        status=status,
        **figure(skills[scope]),
        classes=tuple(evidence.classes[c] for c in apart),
        summary=" ".join([opening.get(status, "It is not clear that the new images differ."), told, *how]),
        advice=_advice(shift, status),
        measure="Skill at telling new from old",
        rule=(
            f"Skill is 0% at chance and 100% if perfect. A problem from {percent(threshold)}, or from "
            f"{percent(min(ONE_CLASS * threshold, 1))} within one predicted class."
        ),
        split=f"new and {shift.reference.data.split_names()}",
        details={
            "features": "dinov2" if shift.has_teacher else "own",
            "by_class": {evidence.classes[c]: asdict(skill) for c, skill in skills.items() if c is not None},
            "differences": how,
            "examples": _examples(shift, strange[:50] if status == "problem" else strange[:0], "unfamiliar"),
            "least_familiar": [shift.new.data.path(row) for row in strange[:50]],
        },
        exhibits=[
            _side_by_side(evidence, shift),
            _gallery(evidence, "The least familiar new images", strange),
            *[Bars("Skill within each predicted class", by_class)] * bool(by_class),
        ],
    )


def _advice(shift: Shift, status: str) -> str:
    labelled = "If the labelled images show a loss, mend it with glassnet repair."
    return {"problem": labelled if shift.labelled.any() else LABEL_SOME, "inconclusive": MORE}.get(status, "")


def _in_words(evidence: Evidence, shift: Shift, label: int | None) -> list[str]:
    """Old and new are surveyed as two classes, among the images with the answer `label` if there is one."""
    old, new = ((z.argmax(1) == label) | (label is None) for z in (shift.reference_logits, shift.logits))
    survey = Survey.of(shift.two_sides(old, new), seed=evidence.seed)
    words = words_for(survey, evidence.device, wanted=evidence.words)[0]
    sentences = []
    for found in [a for a in (words.attributes if words else []) if decide(a.gap, NAMED) == "problem"][:2]:
        (inside, rest), (own, other) = map(percent, found.rates), ("old", "new")[:: 1 - 2 * found.label]
        sentences.append(f"{inside} of the {own} images look like {found.phrase.whole}; {rest} of the {other}.")
    tells = {view for view, skills in survey.skills.items() if decide(skills[None], NAMED) == "problem"}
    tint = border_tint(survey.glances.thumbnails / np.float32(255), survey.data.labels, 1)
    if tint.words and tells & {"border", "histogram"}:
        sentences.append(f"The new ones are {tint.words} {'all over' if tint.all_over else 'at the edge'}.")
    in_files = "file" in tells and all(isinstance(side.sources[0], Path) for side in (shift.old, shift.given))
    kinds = ["sharpness or noise"] * ("grain" in tells) + (survey.telling_file_facts if in_files else [])
    return sentences + [f"They differ in {joined(kinds)}."] * bool(kinds)


@_unless_copied
def answers(evidence: Evidence, threshold: float) -> Finding:
    shift = evidence.shift
    moved, (new, old), said = moves(shift), disagreements(shift), shift.logits.argmax(1)
    sizes, rise = {c: _size(move) for c, move in moved.items()}, difference(new, old)
    tests = len(moved) + 1
    label = max(moved, key=lambda c: (round(sizes[c].value, 9), moved[c].value))
    mix, teacher = (
        worst(decide(size, threshold, tests=tests) for size in sizes.values()),
        decide(rise, threshold, tests=tests),
    )
    status, split = worst([mix, teacher]), shift.reference.data.split_names()
    before = shift.reference_logits.argmax(1)
    summary = (
        f"{(said == label).sum():,} of the {len(said):,} new images are called “{evidence.name(label)}”; "
        f"of the old ones, {percent((before == label).mean())}."
        + " Either the model fails here, or the classes really are mixed otherwise."
        * (mix == "problem")
        + f" A probe on {'DINOv2' if shift.has_teacher else 'its own features'} disagrees with the model about "
        f"{percent(new.mean())} of the new images, and {percent(old.mean())} of the old."
    )
    ranked = sorted(moved, key=lambda c: -sizes[c].value)
    rows = [[evidence.name(c), percent((before == c).mean()), percent((said == c).mean())] for c in ranked[:20]]
    by_mix = mix == status
    title, shown = (
        (f"New images called “{evidence.name(label)}”", said == label) if by_mix else ("Where the probe disagrees", new)
    )
    return Finding(
        status=status,
        **figure(replace(sizes[label] if by_mix else rise, n=len(said))),
        classes=tuple(evidence.classes[c] for c in ranked if decide(sizes[c], threshold, tests=tests) == "problem"),
        summary=summary,
        advice=_advice(shift, status),
        measure="Largest move in a class's share of the answers" if by_mix else "Rise in disagreement with the probe",
        rule=(
            f"A problem if a class's share of the answers moves by {percent(threshold)}, or the probe's disagreement "
            "rises as much. Neither says what the accuracy is."
        ),
        split=f"new and {split}",
        details={
            "mix": {
                evidence.classes[c]: {"old": float((before == c).mean()), "new": float((said == c).mean())}
                for c in ranked
            },
            "examples": _examples(shift, np.flatnonzero(new & (status == "problem")), "the probe disagrees"),
            "disagreement": {"old": float(old.mean()), "new": float(new.mean())},
        },
        exhibits=[
            *[_gallery(evidence, title, np.flatnonzero(shown))] * bool(shown.any()),
            Table("The mix of answers", ["Class", "Old images", "New images"], rows),
        ],
    )


def _size(move: Estimate) -> Estimate:
    size = move if move.value >= 0 else move.below(0)
    return Estimate(size.value, size.low, max(size.high, -size.low), size.n)


@_unless_copied
def accuracy(evidence: Evidence, threshold: float) -> Finding:
    shift = evidence.shift
    if not shift.labelled.any():
        raise Unsupported("None of the labelled new images could be read.")
    rows, said = np.flatnonzero(shift.labelled), shift.logits.argmax(1)
    hits, labels = said[rows] == shift.labels[rows], shift.labels[rows]
    new, old = estimated(hits, representing(shift)), proportion(evidence.predicted == evidence.labels)
    losses = class_losses(shift, hits)
    lost = [c for c, loss in losses.items() if decide(loss, ONE_CLASS * threshold, tests=len(losses)) == "problem"]
    status = "problem" if lost else decide(less(old, new), threshold)
    if status == "ok" and shift.unlabelled_classes and not shift.labelled.all():
        status = "inconclusive"
    missed = f"It misses far more of {joined([f'“{evidence.name(c)}”' for c in lost[:5]])} than before." if lost else ""
    how = (
        f"That is from {count(len(rows), 'labelled image')}, each weighted by the unlabelled ones that it is like. It "
        "holds if they were chosen by glassnet label or at random, and not for being hard or easy."
    )
    told = (
        f"On the new images the model gets {'' if shift.labelled.all() else 'about '}{percent(new.value)} right "
        f"({percent(new.low)} to {percent(new.high)}), against {percent(old.value)} on the old."
    )
    mistakes = rows[~hits][np.argsort(rank_in_class(labels[~hits]), kind="stable")]
    recalls = {int(c): proportion(hits[labels == c]) for c in np.unique(labels)}
    return Finding(
        status=status,
        **figure(new),
        control=old.value,
        classes=tuple(evidence.classes[c] for c in lost),
        summary=" ".join(filter(None, [told, missed, unmeasured(shift), how * (not shift.labelled.all())])),
        advice={
            "problem": "Run glassnet repair with the same --new and --labels.",
            "inconclusive": "Label more: run glassnet label again with a larger --count.",
        }.get(status, ""),
        measure="Accuracy on the new images",
        rule=f"A problem if it is {percent(threshold)} below the old, or a class's {percent(ONE_CLASS * threshold)}.",
        split="new",
        details={
            "labelled": len(rows),
            "examples": _examples(shift, mistakes),
            "plain": float(hits.mean()),
            "by_class": {evidence.classes[c]: asdict(r) for c, r in recalls.items()},
        },
        exhibits=[
            *[_gallery(evidence, "Mistakes on the new images", mistakes)] * (not hits.all()),
            Bars("Recall of each class", [bar(evidence.name(c), recall) for c, recall in list(recalls.items())[:100]]),
        ],
    )


def _examples(shift: Shift, rows: np.ndarray, note: str = "") -> list[dict[str, str]]:
    return examples(shift.new.data, rows, shift.logits[rows].argmax(1), note)


def _gallery(evidence: Evidence, title: str, rows: np.ndarray) -> Gallery:
    shift, cards = evidence.shift, []
    for row in rows[:SHOWN]:
        photo, said = evidence.whole_photo(shift.new.data.sources[row]), int(shift.logits[row].argmax())
        tile = Tile(photo, f"A new image. The model says {evidence.name(said)}.", f"called {evidence.name(said)}")
        if shift.labelled[row]:
            tile = evidence.tile(photo, f"labelled {evidence.name(shift.labels[row])}", shift.labels[row], said)
        cards.append(Card([tile], source=shift.new.data.names[row]))
    return Gallery(title, cards)


def _side_by_side(evidence: Evidence, shift: Shift) -> Gallery:
    cards, said = [], np.bincount(shift.logits.argmax(1))
    for label in np.argsort(-said, kind="stable")[: min(np.count_nonzero(said), 6)]:
        for name, side, logits in (("Old", shift.reference, shift.reference_logits), ("New", shift.new, shift.logits)):
            rows = np.flatnonzero(logits.argmax(1) == label)
            rows = rows[np.unique(np.linspace(0, len(rows) - 1, min(len(rows), 4)).astype(int))]
            title = f"{name} images called {evidence.name(label)}"
            tiles = [Tile(evidence.whole_photo(source), f"{title}: one of them.") for source in side.data.sources[rows]]
            cards += [Card(tiles, title)] * bool(tiles)
    return Gallery("Old and new, side by side", cards, shown=4)
