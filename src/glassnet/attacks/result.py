"""Adversarial images, and what the model made of them."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from glassnet.core.errors import InputError
from glassnet.core.files import PathLike, check_folder, check_output, safe_name, write_bytes
from glassnet.core.intervals import proportion
from glassnet.data.images.framed import NOTE
from glassnet.render.pictures import picture, png_bytes, short

MASKED = "The attack that uses no gradients beat those that do, so the model's gradients hide its weakness."


def gradients_mislead(by: np.ndarray) -> bool:
    """Whether `square` broke many images that the gradient attacks had left. `by` is of those attacked."""
    return bool((by == "square").sum() >= max(3, 0.1 * len(by)))


def check_apart(folder: PathLike, images: Iterable[object]) -> Path:
    """Fail if this folder holds the images that are attacked, or lies in one of their class folders."""
    out = check_folder(folder).resolve()
    homes = {Path(image).parent for image in images if isinstance(image, str | Path) and os.path.isfile(image)}  # noqa: PTH113 (Path raises on a long name)
    homes = {home.resolve() for home in homes}
    apart_by_class = len(homes) > 1 and len({home.parent for home in homes}) == 1
    if any(home.is_relative_to(out) or (apart_by_class and out.is_relative_to(home)) for home in homes):
        raise InputError(
            f"'{folder}' lies among the data, where its images would be read as real ones. Choose another --out."
        )
    return Path(folder)


@dataclass(frozen=True, eq=False, repr=False)
class Attack:
    """All N inputs, in order. Those that were wrong to begin with, or that held, come back unchanged."""

    images: np.ndarray  # N x C x H x W in 0..1, on the 8-bit grid
    originals: np.ndarray
    labels: np.ndarray
    targets: np.ndarray | None  # the classes aimed at; None if any wrong one would do
    before: np.ndarray  # the class predicted for each original
    after: np.ndarray
    by: np.ndarray  # the attack that fooled each image; empty if none did
    method: str
    epsilon: float
    norm: str
    blind: bool  # the model has no gradients
    inputs: tuple[str, ...]
    classes: tuple[str, ...]
    rates: np.ndarray | None = None  # N x 2, for a random model: how often it is right, before and after

    def __repr__(self) -> str:
        return f"Attack({self.method}, fooled {self.fooled.sum()} of {self.attacked.sum()} attacked)"

    @property
    def already_wrong(self) -> np.ndarray:
        return self.before != self.labels

    @property
    def attacked(self) -> np.ndarray:
        """Right before the attack, and not of the class aimed at."""
        return ~self.already_wrong & (self.labels != self.targets)

    @property
    def masked_gradients(self) -> bool:
        return self.method == "auto" and not self.blind and gradients_mislead(self.by[self.attacked])

    @property
    def fooled(self) -> np.ndarray:
        """Right before the attack and wrong after it."""
        return ~self.already_wrong & (self.after != self.labels)

    @property
    def clean_accuracy(self) -> float:
        return float(np.mean(~self.already_wrong if self.rates is None else self.rates[:, 0]))

    @property
    def robust_accuracy(self) -> float:
        return float(np.mean(self._holding))

    @property
    def _holding(self) -> np.ndarray:
        return self.after == self.labels if self.rates is None else self.rates[:, 1]

    def panels(self, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The original, the change stretched to full contrast, and the result."""
        change = self.images[row] - self.originals[row]
        stretched = 0.5 + change / (2 * (np.abs(change).max() or 1))
        return picture(self.originals[row]), picture(stretched), picture(self.images[row])

    def to_dict(self) -> dict[str, Any]:
        robust = proportion(self._holding)
        return {
            "method": self.method,
            "epsilon": self.epsilon,
            "n": len(self.labels),
            "clean_accuracy": self.clean_accuracy,
            "robust_accuracy": robust.value,
            "interval": [robust.low, robust.high],
            "norm": self.norm,
            "random": self.rates is not None,
            "attacked": int(self.attacked.sum()),
            "fooled_by": dict(Counter(self.by[self.fooled])),
            "masked_gradients": self.masked_gradients,
            "fooled": int(self.fooled.sum()),
            "already_wrong": [self.inputs[row] for row in np.flatnonzero(self.already_wrong)],
        }

    def save(self, folder: PathLike, *, first: int = 0) -> Path:
        """A PNG for each input, in class folders, so that `evaluate` on the folder gives the robust accuracy."""
        folder = check_apart(folder, self.inputs)
        for row, name in enumerate(self.inputs):
            file = f"{first + row:05d}-{safe_name(PurePath(name).stem)}.png"
            path = check_output(folder / safe_name(self.classes[self.labels[row]]) / file, inputs=[name])
            image = picture(self.images[row])
            write_bytes(path, png_bytes(image if self.images.shape[1] == 3 else image[..., 0], NOTE))
        return folder

    def _repr_png_(self) -> bytes:
        from glassnet.render.figures import figure_bytes, grid

        rows = []
        for row in np.argsort(~self.fooled, kind="stable")[:4]:
            titles = (
                short(self.classes[self.before[row]]),
                "the change, magnified",
                short(self.classes[self.after[row]]),
            )
            rows.append(list(zip(self.panels(row), titles, strict=True)))
        return figure_bytes(grid(rows))
