"""What a model says about its inputs."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core.files import PathLike, check_output, write_text
from glassnet.render.text import TextResult, aligned, as_csv


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers(TextResult):
    """What every kind of prediction shares."""

    inputs: tuple[str, ...] = field(repr=False)
    table: dict[str, list[str]] | None = field(default=None, repr=False)  # written back in place of `inputs`
    origin: str | None = field(default=None, repr=False)  # the table's file, which `save` must not replace
    separator: str = field(default=",", repr=False)
    decimal_mark: str = field(default=".", repr=False)

    @abstractmethod
    def columns(self) -> dict[str, Sequence[Any]]: ...

    def to_dict(self) -> dict[str, Any]:
        columns = {"input": self.inputs, **self.columns()}
        return {"predictions": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]}

    def save(self, path: PathLike) -> Path:
        """A CSV with a row for each input. A table comes back whole, with the predictions as its last columns."""
        written: dict[str, Sequence[str]] = {**self.table} if self.table else {"input": self.inputs}
        for name, values in self.columns().items():
            name = "prediction" if self.table and name != "probability" else name
            while name in map(str.casefold, written):
                name = f"new {name}"
            written[name] = [v if isinstance(v, str) else f"{v:.7g}".replace(".", self.decimal_mark) for v in values]
        path = check_output(path, inputs=[self.origin])
        return write_text(path, as_csv([list(written), *zip(*written.values(), strict=True)], self.separator))


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction(Answers):
    """A class for each input."""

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

    def columns(self) -> dict[str, Sequence[Any]]:
        return {"label": self.labels, "probability": self.probabilities.max(1).tolist()}

    def _answers(self) -> list[str]:
        return self.labels

    def mix(self) -> str:
        """How often each class was the answer. A mix that is unlike the real one is the first sign of a shift."""
        counts = Counter(self._answers()).most_common()
        listed = [f"{name} {count:,} ({count / len(self.inputs):.0%})" for name, count in counts[:10]]
        return f"Answers for {len(self.inputs):,}: {', '.join(listed)}" + f" and {len(counts) - 10} more classes" * (
            len(counts) > 10
        )

    def text(self) -> str:
        rows = self.to_dict()["predictions"]
        return aligned([[row["input"], row["label"], f"{row['probability']:.1%}"] for row in rows], numeric=1)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LabelsPrediction(Prediction):
    """Any number of labels for each input: those whose own probability is over a half."""

    def __repr__(self) -> str:
        return f"LabelsPrediction({self.labels[:8]}{', ...' * (len(self.inputs) > 8)})"

    @property
    def labels(self) -> list[Any]:
        return [[self.classes[i] for i in np.flatnonzero(row > 0)] for row in self.logits]

    def columns(self) -> dict[str, Sequence[Any]]:
        each = {name + " " * (name in ("input", "labels")): p for name, p in self._by_label().items()}
        return {"labels": ["|".join(row) for row in self.labels], **each}

    def _by_label(self) -> dict[str, list[float]]:
        return dict(zip(self.classes, self.probabilities.T.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.inputs, self.labels, self.probabilities.tolist(), strict=True)
        listed = ((name, labels, dict(zip(self.classes, each, strict=True))) for name, labels, each in rows)
        return {"predictions": [dict(zip(("input", "labels", "probabilities"), row, strict=True)) for row in listed]}

    def _answers(self) -> list[str]:
        return [label for row in self.labels for label in row or ["none"]]

    def text(self) -> str:
        rows = self.to_dict()["predictions"]
        found = (", ".join(f"{name} {row['probabilities'][name]:.1%}" for name in row["labels"]) for row in rows)
        return aligned([[name, labels or "none"] for name, labels in zip(self.inputs, found, strict=True)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbers(Answers):
    """What a regression model says of each image."""

    classes: tuple[str, ...] = field(repr=False)  # the outputs' names
    logits: np.ndarray  # N x outputs, as the model gives them

    @property
    def values(self) -> np.ndarray:
        """N, or with several outputs N x outputs."""
        return self.logits[:, 0] if len(self.classes) == 1 else self.logits

    def columns(self) -> dict[str, Sequence[Any]]:
        return dict(zip(self.classes if len(self.classes) > 1 else ["value"], self.logits.T.tolist(), strict=True))

    def text(self) -> str:
        rows = zip(self.inputs, self.logits, strict=True)
        header = ["\t".join(["input", *self.classes])] * (len(self.classes) > 1)
        return "\n".join([*header, *("\t".join([name, *(f"{value:.7g}" for value in row)]) for name, row in rows)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Values(Answers):
    """A number or a sentence for each input."""

    values: list[float] | list[str]

    def columns(self) -> dict[str, Sequence[Any]]:
        return {"value": self.values}

    def text(self) -> str:
        pairs = zip(self.inputs, self.values, strict=True)
        return "\n".join(f"{name}\t{value if isinstance(value, str) else f'{value:.7g}'}" for name, value in pairs)
