"""What a repair achieved, measured on images that it did not train on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from glassnet.core.errors import InputError
from glassnet.core.files import PathLike, all_or_none, check_output
from glassnet.core.intervals import proportion, rate, ratio
from glassnet.data import Dataset
from glassnet.models.classifier import Classifier
from glassnet.models.loading import save
from glassnet.render.figures import Panel, before_and_after, figure_bytes, save_figure
from glassnet.render.page import percent
from glassnet.render.pictures import picture
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.swap import Swaps, swap_test, trials_for

GAP_LEFT = 0.1  # a repair is whole if no cue is worth more accuracy than this, nor half of what it was
MAX_COST = 0.1  # of ordinary accuracy, without a gain on real images
HELPED = 0.05
EXAMPLES = 6
VERIFY = (
    "To verify it, label a few dozen images from where the model will run (glassnet label), and audit both models with "
    "--new and --labels."
)

Outcome = Literal["repaired", "partial", "failed", "nothing to repair"]


@dataclass(frozen=True)
class Repair:
    status: Outcome
    summary: str
    classifier: Classifier = field(repr=False)  # the input itself unless `changed`
    method: str = field(repr=False)
    cues: tuple[str, ...] = field(repr=False)
    before: dict[str, Any] = field(repr=False)
    after: dict[str, Any] = field(repr=False)
    examples: tuple[tuple[Panel, Panel], ...] = field(default=(), repr=False)  # an image, before and after
    verified_on: Literal["real", "edits", "none"] = "edits"  # what it was judged on; `none` is the teacher's labels
    more_labels: int = field(default=0, repr=False)  # of the new images, that would help

    @property
    def changed(self) -> bool:
        return self.status in ("repaired", "partial")

    def to_dict(self) -> dict[str, Any]:
        parts = {
            name: getattr(self, name)
            for name in ("status", "verified_on", "summary", "method", "before", "after", "more_labels")
        }
        return {**parts, "cues": list(self.cues), "cost": self.before["accuracy"] - self.after["accuracy"]}

    @all_or_none()
    def save(self, path: PathLike) -> Path:
        """The repaired model, and a before-and-after picture beside it."""
        if not self.changed:
            raise InputError(f"There is no repaired model to save. {self.summary} Check `.changed` first.")
        saved = save(self.classifier, check_output(path, inputs=self.classifier.files))
        if self.examples:
            save_figure(before_and_after(self.examples, self._bars()), picture_path(saved))
        return saved

    def _bars(self) -> dict[str, tuple[float, float]]:
        bars = {"ordinary images": (self.before["accuracy"], self.after["accuracy"])}
        if "new" in self.after:
            bars["new images"] = self.before["new"]["accuracy"], self.after["new"]["accuracy"]
        for name in self.cues:
            bars[f"another class's {name}"] = (
                self.before["cues"][name]["swapped"],
                self.after["cues"][name]["swapped"],
            )
        return bars

    def _repr_png_(self) -> bytes | None:
        return figure_bytes(before_and_after(self.examples, self._bars())) if self.changed and self.examples else None


def picture_path(model: Path) -> Path:
    return model.with_suffix(".before-after.png")


def unchanged(pool: Pool, doubts: Mapping[str, str]) -> Repair:
    summary = "Nothing to repair: no shortcut was confirmed." + "".join(
        f" The {name} test reached no verdict: {doubt}." for name, doubt in doubts.items()
    )
    figures = _figures(pool, pool.logits, {})
    return Repair("nothing to repair", summary, pool.clf, "unchanged", (), figures, figures, verified_on="none")


def compare(
    pool: Pool, cues: Mapping[str, Cue], repaired: Classifier, method: str, max_cost: float = MAX_COST
) -> Repair:
    """The same swap trials for both models, with donors from these images alone."""
    trials = {name: trials_for(cue, pool, 400, among=cue.accused) for name, cue in cues.items()}
    if lacking := [name for name in cues if len(trials[name][0]) == 0]:
        raise InputError(
            f"The held-out images have too few classes to test the {lacking[0]} on. Add some of each class."
        )
    swaps, figures = [], []
    for clf, logits in ((pool.clf, pool.logits), (repaired, repaired.score(pool.images))):
        swaps.append({name: swap_test(clf, cue, pool, logits, trials[name]) for name, cue in cues.items()})
        figures.append(_figures(pool, logits, swaps[-1]))
    before, after = figures
    old, new = (np.mean([cue["swapped"] for cue in side["cues"].values()]) for side in figures)
    gone = all(
        after["cues"][name]["gap"] <= min(GAP_LEFT, max(before["cues"][name]["gap"] / 2, HELPED)) for name in cues
    )
    what = " and ".join(cues)
    numbers = (
        f"With another class's {what}, accuracy goes from {percent(old)} to {percent(new)}; on ordinary images, "
        f"from {percent(before['accuracy'])} to {percent(after['accuracy'])} ({len(pool):,} images not trained on)."
    )
    first = max(cues, key=lambda name: before["cues"][name]["gap"])
    advice, cost = cues[first].advice, before["accuracy"] - after["accuracy"]
    if cost > max_cost + 1e-9:
        summary = (
            f"The repair failed: it costs {100 * cost:.0f} points of ordinary accuracy, with no gain on real images to "
            f"show for it. {numbers} {advice}; or give real images as --new; or accept the cost with --max-cost."
        )
        return Repair("failed", summary, pool.clf, "unchanged", tuple(cues), before, after)
    gained = new > old if gone else new >= old + HELPED
    if not gained and not (all(_weakened(swaps[0][name], swaps[1][name]) for name in cues)):
        summary = (
            f"The repair failed: the model still relies on the {what}, and is returned unchanged. "
            f"{advice}, and train again."
        )
        return Repair("failed", summary, pool.clf, "unchanged", tuple(cues), before, before)
    if not gained:
        opening = "only partly repaired: the reliance is weaker, but these images show no gain in accuracy"
    elif not gone:
        opening = "only partly repaired: some reliance is left"
    else:
        opening = "repaired"
    examples = _examples(pool, cues[first], swaps[0][first], swaps[1][first])
    return Repair(
        "repaired" if gained and gone else "partial",
        f"Judged on our own edits alone, and so unverified: {opening} ({method}). {numbers} {VERIFY}",
        repaired,
        method,
        tuple(cues),
        before,
        after,
        examples,
    )


def _weakened(before: Swaps, after: Swaps) -> bool:
    """Whether the cue surely takes less of the margin, and at most half as much, with no sure loss of accuracy.

    Among a few dozen images the answers that flip are too few to show a gain. Every margin moves.
    """
    if min(side.control.margin.sum() for side in (before, after)) <= 0:
        return False
    old, new = ((side.control.margin - side.swapped.margin) / side.control.margin.mean() for side in (before, after))
    change = rate(after.right(after.swapped) - before.right(before.swapped), before.rows)
    fall = ratio(old - new, np.ones(len(old)), before.rows)
    return bool(abs(new.mean()) <= old.mean() / 2 and fall.low > 0 and change.high > 0)


def _figures(pool: Pool, logits: np.ndarray, swaps: Mapping[str, Swaps]) -> dict[str, Any]:
    cues: dict[str, dict[str, Any]] = {}
    for name, trials in swaps.items():
        control, swapped, gap = trials.right(trials.control), trials.right(trials.swapped), trials.gap()
        groups = [right[trials.labels == c].mean() for right in (control, swapped) for c in np.unique(trials.labels)]
        cues[name] = {
            "control": float(control.mean()),
            "swapped": float(swapped.mean()),
            "gap": gap.value,
            "interval": [gap.low, gap.high],
            "worst_group": float(min(groups)),
            "n": gap.n,
        }
    return ordinary_figures(pool.images.data, logits) | {
        "gap": max((cue["gap"] for cue in cues.values()), default=None),
        "worst_group": min((cue["worst_group"] for cue in cues.values()), default=None),
        "cues": cues,
    }


def ordinary_figures(data: Dataset, logits: np.ndarray) -> dict[str, Any]:
    found = proportion(logits.argmax(1) == data.labels)
    figures = {"accuracy": found.value, "interval": [found.low, found.high], "n": found.n, "split": data.split_names()}
    return figures | {"gap": None, "worst_group": None, "cues": {}}


def _examples(pool: Pool, cue: Cue, before: Swaps, after: Swaps) -> tuple[tuple[Panel, Panel], ...]:
    """Trials that the old model got wrong, chosen without a look at the new one's answers."""
    examples = []
    for trial in before.spread(np.argsort(before.right(before.swapped), kind="stable"), EXAMPLES):
        rows, label = before.rows[[trial]], before.labels[trial]
        image = picture(cue.move(pool, pool.pixels(rows), rows, before.other[[trial]])[0].numpy())
        said = [side.swapped.predicted[trial] for side in (before, after)]
        old, new = (f"{'✓' if c == label else '✗'} says {pool.name(c)}" for c in said)
        examples.append(((image, old), (image, new)))
    return tuple(examples)
