"""What a model says about some images."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.files import PathLike, write_text


@dataclass(frozen=True, eq=False)
class Prediction:
    inputs: tuple[str, ...] = field(repr=False)
    classes: tuple[str, ...] = field(repr=False)
    logits: np.ndarray = field(repr=False)  # N x K
    probabilities: np.ndarray = field(repr=False)  # N x K

    def __repr__(self) -> str:
        shown = ", ".join(f"{row['label']} {row['probability']:.0%}" for row in self.to_dict()["predictions"][:8])
        return f"Prediction({shown}{', ...' * (len(self.inputs) > 8)})"

    @property
    def indices(self) -> np.ndarray:
        return self.logits.argmax(1)

    @property
    def labels(self) -> list[str]:
        return [self.classes[i] for i in self.indices]

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.inputs, self.labels, self.probabilities.max(1).tolist(), strict=True)
        return {"predictions": [{"input": name, "label": label, "probability": p} for name, label, p in rows]}

    def save(self, path: PathLike) -> Path:
        """A CSV with a row for each image."""
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["input", "label", "probability"])
        for row in self.to_dict()["predictions"]:
            writer.writerow([_inert(row["input"]), _inert(row["label"]), f"{row['probability']:.6f}"])
        return write_text(path, text.getvalue())


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if formula and not cell[1:].isdecimal() else cell
