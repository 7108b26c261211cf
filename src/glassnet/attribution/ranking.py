"""Attribution methods, ranked for one model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.api import explain
from glassnet.attribution.faithfulness import curve, random_maps, randomised, ranks, similarity
from glassnet.attribution.methods import METHODS, settings
from glassnet.attribution.result import Explanation
from glassnet.core.errors import InputError, Unsupported, choose
from glassnet.core.intervals import mean
from glassnet.core.progress import note
from glassnet.core.status import SURVIVES
from glassnet.data.images.inputs import Images, input_names
from glassnet.models.classifier import Classifier
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier
from glassnet.render.paged import FigureResult
from glassnet.render.text import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARES = (0.0, 0.05, 0.15, 0.3, 0.5, 0.75, 1.0)  # of the image, hidden or shown


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's results. Each array has a row for each image."""

    method: str
    deletion: np.ndarray = field(repr=False)  # N x SHARES: the target's probability
    insertion: np.ndarray = field(repr=False)
    survival: np.ndarray | None = field(default=None, repr=False)  # None if the model shows no weights
    seconds: float = 0.0  # for one image
    explanation: Explanation | None = field(default=None, repr=False)

    @property
    def areas(self) -> np.ndarray:
        """2 x N: under the deletion curve, where less is better, and under the insertion curve."""
        return np.trapezoid([self.deletion, self.insertion], SHARES)

    @property
    def survives(self) -> bool:
        return self.survival is not None and bool(self.survival.mean() >= SURVIVES)

    def gain(self, control: "Trial") -> np.ndarray:
        """For each image, what it gains on the control in deletion and insertion together."""
        return np.diff(self.areas - control.areas, axis=0)[0]


@dataclass(frozen=True, eq=False)
class Ranking(FigureResult):
    trials: tuple[Trial, ...]  # best first
    random: Trial = field(repr=False)
    skipped: dict[str, str] = field(repr=False)  # methods that do not suit the model, and why
    inputs: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, trials: Sequence[Trial], random: Trial, skipped: dict[str, str], inputs: tuple[str, ...]) -> "Ranking":
        return cls(tuple(sorted(trials, key=lambda t: (t.survives, -t.gain(random).mean()))), random, skipped, inputs)

    @property
    def best(self) -> str:
        return self.trials[0].method

    def to_dict(self) -> dict[str, Any]:
        return {
            "n": len(self.inputs),
            "shares": list(SHARES),
            "methods": [self._row(trial) for trial in self.trials],
            "random": self._row(self.random),
            "skipped": self.skipped,
        }

    def _row(self, trial: Trial) -> dict[str, Any]:
        gain = mean(trial.gain(self.random))
        return {
            "method": trial.method,
            **dict(zip(("deletion", "insertion"), trial.areas.mean(1).tolist(), strict=True)),
            "gain": gain.value,
            "interval": [gain.low, gain.high] if gain.n > 1 else None,
            "randomisation": None if trial.survival is None else float(trial.survival.mean()),
            "seconds": trial.seconds,
            "curves": {"deletion": trial.deletion.mean(0).tolist(), "insertion": trial.insertion.mean(0).tolist()},
        }

    def text(self) -> str:
        content = self.to_dict()
        table = [["Method", "Deletion", "Insertion", "Gain", "95% interval", "Randomised", "Seconds"]]
        for row in content["methods"]:
            interval = "{:+.2f} to {:+.2f}".format(*row["interval"]) if row["interval"] else "-"
            survival = "-" if row["randomisation"] is None else f"{row['randomisation']:.2f}"
            figures = f"{row['deletion']:.3f}", f"{row['insertion']:.3f}", f"{row['gain']:+.3f}"
            table.append([row["method"], *figures, interval, survival, f"{row['seconds']:.2f}"])
        table.append(
            ["a random map", *(f"{content['random'][key]:.3f}" for key in ("deletion", "insertion")), *[""] * 4]
        )
        lines = [
            aligned(table, numeric=6),
            f"\nn = {content['n']}. Gain is over the random map: lower deletion and higher insertion, added up.",
            "Randomised is the map's likeness to that of a model with shuffled weights; from 0.5 a method ranks last.",
        ]
        return "\n".join(lines + [f"Skipped {name}: {reason}" for name, reason in self.skipped.items()])

    def made_from(self) -> Sequence[object]:
        return self.inputs

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.render.figures import ranked_maps

        explained = [(trial.method, trial.explanation) for trial in self.trials if trial.explanation]
        panels = [(result.panels(0)[2], f"{rank}. {name}") for rank, (name, result) in enumerate(explained, 1)]
        rows = [self._row(trial) for trial in (*self.trials, self.random)]
        return ranked_maps(panels, SHARES, {row["method"]: row["curves"] for row in rows}, len(self.inputs))


def compare_methods(
    clf: Classifier | Stack,
    images: Images,
    *,
    methods: str | Sequence[str] | None = None,
    target: Any = None,
    layer: str | None = None,
    steps: int | None = None,
    samples: int | None = None,
    noise: float | None = None,
    segments: int | None = None,
    window: int | None = None,
    stride: int | None = None,
    baseline: str | None = None,
    seed: int = 0,
) -> Ranking:
    """Rank the attribution methods for this model by deletion and insertion, and give each the sanity check of
    randomised weights. Each of `layer` to `baseline` goes to the methods that take it.

    It returns `.best`, `.trials` (best first), `.random` and `.skipped`.

    Examples:
        >>> len(gn.compare_methods(clf, images, methods="saliency,hires-cam").trials)
        2
    """
    clf, options = as_classifier(clf), {"layer": layer, "steps": steps, "samples": samples, "noise": noise}
    options |= {"segments": segments, "window": window, "stride": stride, "baseline": baseline}
    if clf.kind == "regression":
        clf.require_classes("Ranking the methods")
    wanted, skipped = _suitable(clf, methods, options, seed)
    sources = clf.list_images(images)
    predicted = clf.predict(sources).indices
    targets = torch.from_numpy(predicted if target is None else clf.class_index.resolve_all(target, len(sources)))
    blobs, broken = random_maps(clf.frame.size, [str(i) for i in range(len(sources))], seed), None
    with suppress(Unsupported):
        broken = randomised(clf, seed)

    def curves(maps: Tensor, shares: Sequence[float]) -> np.ndarray:  # 2 x N x shares
        parts = [
            [
                curve(clf, pixels, targets[rows], ranks(maps[rows], blobs[rows]), shares, inserting=i)
                for i in (False, True)
            ]
            for rows, pixels in clf.batches(sources, "Hiding and showing")
        ]
        return np.concatenate(parts, axis=1)

    control = curves(blobs, SHARES)
    trials = []
    for method, given in wanted.items():
        note(f"Trying {method}")
        started = perf_counter()
        result = explain(clf, sources, method=method, target=targets, seed=seed, **given)
        seconds, both = (perf_counter() - started) / len(sources), control.copy()
        both[..., 1:-1] = curves(torch.from_numpy(result.maps), SHARES[1:-1])  # the ends are the same for any map
        after = None if broken is None else explain(broken, sources, method=method, target=targets, seed=seed, **given)
        survival = None if after is None else similarity(result.maps, after.maps)
        trials.append(Trial(method, both[0], both[1], survival, seconds, result))
    return Ranking.of(trials, Trial("random", control[0], control[1]), skipped, input_names(sources))


def _suitable(
    clf: Classifier, methods: str | Sequence[str] | None, options: dict[str, Any], seed: int
) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """The options of each method that suits the model, and for each of the others the reason."""
    names = [name.strip() for name in (methods.split(",") if isinstance(methods, str) else methods or METHODS)]
    given = {name: {k: v for k, v in options.items() if k in choose(METHODS, name, "method").options} for name in names}
    for option, value in options.items():
        if value is not None and not any(option in taken for taken in given.values()):
            raise InputError(f"None of the methods compared takes {option}. Leave it out.")
    skipped = {}
    for name in names:
        try:
            settings(clf, name, given[name], seed)
        except Unsupported as reason:
            skipped[name] = str(reason)
    if skipped.keys() == given.keys():
        raise Unsupported(skipped[names[0]])
    return {name: given[name] for name in names if name not in skipped}, skipped
