"""A list of labelled images. Nothing is decoded until it is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from glassnet.core.errors import InputError, some
from glassnet.core.randomness import generator
from glassnet.data.labels import in_natural_order, plain
from glassnet.data.splits import UNSPLIT, scored_split

MOST_CLASSES = 100_000
OPTIONAL = ("masks", "targets", "values", "patients")
Kind = Literal["classes", "multi-label", "regression"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every array has a row for each image. `gn.read_data` makes one."""

    origin: str
    sources: np.ndarray  # paths, functions that fetch an image, or N x H x W x C uint8
    names: np.ndarray  # what to call each image; also keys its random draws
    labels: np.ndarray  # indices into `classes`
    classes: tuple[str, ...]
    splits: np.ndarray  # "train", "val", "test" or "all"
    masks: np.ndarray | None = None  # paths (None where missing), or N x H x W
    mask_values: tuple[int, ...] = ()
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # a manifest's other columns
    ordered: bool = False  # the data itself fixes the order of the classes
    skipped: tuple[dict[str, str], ...] = ()  # {path, reason} of each image left out
    passed_over: tuple[str, ...] = ()  # the folder's other files, counted: "3 .txt files"
    kind: Kind = "classes"  # for the others, `classes` names the outputs, and `labels` only keep samples varied
    targets: np.ndarray | None = None  # N x outputs, NaN where unknown
    values: Any = None  # where one of those outputs was made into two classes, its targets
    subject: str = ""  # the column that the classes came from
    may_be_numbers: bool = False  # the classes are 0, 1, 2 and so on, which may be counts
    patients: np.ndarray | None = None  # ids, empty where unknown; they never reach a report

    def __post_init__(self) -> None:
        if len(self.classes) > MOST_CLASSES:
            raise InputError(
                f"'{self.origin}' has {len(self.classes):,} classes, and {MOST_CLASSES:,} is the most. "
                "Check that the labels are classes, and not names or measurements."
            )

    @classmethod
    def of_files(cls, origin: Path, paths: Sequence[Path], names: Sequence[str], labels: Sequence[str]) -> Self:
        classes = in_natural_order(set(labels))
        index = {name: i for i, name in enumerate(classes)}
        return cls(
            str(origin),
            np.array(paths, dtype=object),
            np.array(names, dtype=object),
            np.array([index[label] for label in labels], dtype=np.int64),
            classes,
            np.full(len(paths), UNSPLIT),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            sources=self.sources[rows],
            names=self.names[rows],
            labels=self.labels[rows],
            splits=self.splits[rows],
            **{name: values[rows] for name in OPTIONAL if (values := getattr(self, name)) is not None},
            columns={name: values[rows] for name, values in self.columns.items()},
        )

    @property
    def truths(self) -> np.ndarray:
        assert self.targets is not None
        return self.targets

    def with_targets(self, kind: Kind, outputs: Sequence[str], targets: np.ndarray) -> Self:
        """An image's `label` becomes its rarest one, so that a sample or a hold-out has some of each."""
        present = (targets == 1) & (kind == "multi-label")
        labels = (present / present.sum(0).clip(min=1)).argmax(1)
        return replace(self, kind=kind, classes=tuple(outputs), targets=targets.astype(float), labels=labels)

    def numbered(self) -> Self:
        """With the column `row`, by which the rows that are left of it later can be told."""
        return replace(self, columns={**self.columns, "row": np.arange(len(self))})

    def path(self, row: int) -> str:
        source = self.sources[row]
        return str(source if isinstance(source, Path) else self.names[row])

    def scored(self) -> Self:
        """The images that figures are measured on: `test`, else `val`, else all."""
        split = scored_split(self.splits)
        return self[self.splits == split] if split in ("test", "val") else self

    def split_names(self) -> str:
        return " + ".join(name for name in ("train", "val", "test", UNSPLIT) if name in self.splits)

    def describe(self, unit: str = "image") -> str:
        """The classes and splits."""
        names = [self.classes[label] for label in np.unique(self.labels)] if self.kind == "classes" else self.classes
        what = {
            "classes": "of {:,} classes",
            "multi-label": "with any of these labels",
            "regression": "with numbers",
        }
        splits = [f"{name} {(self.splits == name).sum():,}" for name in self.split_names().split(" + ")]
        where = "no splits" if self.split_names() == UNSPLIT else ", ".join(splits)
        return f"Found {len(self):,} {unit}s ({where}) {what[self.kind].format(len(names))}: {some(names, 12)}."

    def relabelled(self, classes: Sequence[str], mapping: Sequence[int]) -> Self:
        """The same images, with class i now called `classes[mapping[i]]`."""
        return replace(self, classes=tuple(classes), labels=np.asarray(mapping)[self.labels], ordered=True)

    def require_two_classes(self) -> None:
        present = np.unique(self.labels)
        if len(present) < 2 and self.kind == "classes":
            raise InputError(
                f"'{self.origin}' holds only one class, {self.classes[present[0]]!r}, and at least two are "
                "needed. Give the folder that has one sub-folder for each class."
            )

    def shuffled_rows(self, seed: int) -> np.ndarray:
        """Every row, taking from each class in turn, so that any first few are spread over the classes."""
        order = generator(seed, "shuffle").permutation(len(self))
        return order[np.argsort(rank_in_class(self.labels[order]), kind="stable")]

    def representative_rows(self, seed: int) -> np.ndarray:
        """Every row, so that among any first few each class has its share of the whole."""
        order = self.shuffled_rows(seed)
        labels, starts = self.labels[order], generator(seed, "strata").random(self.labels.max() + 1)
        return order[np.argsort((rank_in_class(labels) + starts[labels]) / np.bincount(labels)[labels], kind="stable")]


def rank_in_class(labels: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have its label."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), dtype=np.int64)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def join_splits(origin: str, parts: Sequence[tuple[str, Dataset]]) -> Dataset:
    """One data set from named splits. `Husky` in a later split is the `husky` of an earlier one."""
    if (kind := max(part.kind for _, part in parts)) != "classes":  # a small split may look like classes
        from glassnet.data.kinds import as_kind

        parts = [(split, as_kind(part, kind)) for split, part in parts]
    classes: list[str] = []
    relabelled = []
    for _, part in parts:
        earlier = {plain(name): name for name in classes if name not in part.classes}
        spelled = [name if name in classes else earlier.pop(plain(name), name) for name in part.classes]
        classes += [name for name in spelled if name not in classes]
        relabelled.append(spelled)
    ordered = kind != "classes" or all(part.ordered for _, part in parts)
    final = tuple(classes) if ordered else in_natural_order(classes)
    index = {name: i for i, name in enumerate(final)}
    sets = [p.relabelled(final, [index[n] for n in names]) for (_, p), names in zip(parts, relabelled, strict=True)]
    has_masks = any(part.masks is not None for part in sets)
    patients = [np.full(len(part), "") if part.patients is None else part.patients for part in sets]
    joined = Dataset(
        origin,
        _stack([part.sources for part in sets]),
        np.concatenate([part.names for part in sets]),
        np.concatenate([part.labels for part in sets]),
        final,
        np.concatenate([np.full(len(part), split) for split, part in parts]),
        masks=_stack([np.full(len(p), None) if p.masks is None else p.masks for p in sets]) if has_masks else None,
        columns={
            name: np.concatenate([part.columns[name] for part in sets])
            for name in sets[0].columns
            if all(name in part.columns for part in sets)
        },
        ordered=ordered,
        skipped=tuple(entry for part in sets for entry in part.skipped),
        subject=sets[0].subject,
        may_be_numbers=any(part.may_be_numbers for part in sets),
        patients=np.concatenate(patients) if any(part.patients is not None for part in sets) else None,
    )
    if kind == "classes":
        return joined
    blocks = [np.full((len(part), len(final)), 0.0 if kind == "multi-label" else np.nan) for part in sets]
    for block, part, names in zip(blocks, sets, relabelled, strict=True):
        block[:, [index[name] for name in names]] = part.truths
    return joined.with_targets(kind, final, np.vstack(blocks))


def _stack(parts: list[np.ndarray]) -> np.ndarray:
    if len({part.shape[1:] for part in parts}) == 1:
        return np.concatenate(parts)
    return np.fromiter((row for part in parts for row in part), dtype=object)
