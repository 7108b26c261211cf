"""The new images, with whatever labels there are for them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core.errors import InputError, closest, some
from glassnet.core.files import PathLike
from glassnet.core.progress import note
from glassnet.data import Dataset, read_data
from glassnet.data.images.adapters import is_foreign
from glassnet.data.images.folders import all_files, counted
from glassnet.data.images.inputs import list_images
from glassnet.data.images.layout import by_folders
from glassnet.data.images.manifest import is_manifest, read_manifest
from glassnet.data.images.photos import SUFFIXES
from glassnet.data.kinds import Question, as_kind
from glassnet.data.labels import WHOLE, ClassIndex
from glassnet.data.splits import UNSPLIT
from glassnet.data.tables.table import TABLE_SUFFIXES
from glassnet.shortcuts.shift.label_file import LabelFile

UNLABELLED = -1
Labels = PathLike | Mapping[Any, Any]  # a manifest, or a class for each of some paths


def read_new(new: Any, labels: Labels | None, classes: Sequence[str], *, channels: int = 3) -> Dataset:
    """`new` is a folder of loose images or of class folders, a manifest, any other DATA, or images in memory. The
    labels are indices into `classes`, or `UNLABELLED`."""
    index = ClassIndex(classes)
    path = Path(new) if isinstance(new, str | os.PathLike) else None
    if path is not None and path.is_dir():
        data = _folder(path, index)
        inside = [file for file in path.iterdir() if file.suffix.lower() in TABLE_SUFFIXES and is_manifest(file, None)]
        if labels is None and len(inside) == 1:
            labels, data = inside[0], replace(data, passed_over=())
    elif path is not None and path.suffix.lower() in TABLE_SUFFIXES:
        rows = LabelFile(path).rows()
        data = _labelled(
            _unlabelled(str(path), list(dict.fromkeys(path.parent / row.image for row in rows))), path, index
        )
    elif (path and path.suffix.lower() == ".npz") or isinstance(new, Dataset) or _is_pair(new) or is_foreign(new):
        given = read_data(new)
        numbered = all(name.isdecimal() and index.find(name) is None for name in given.classes)
        known = np.array([_class(index, int(c) if numbered else c, f"'{given.origin}' has") for c in given.classes])
        data = replace(given, labels=known[given.labels], splits=np.full(len(given), UNSPLIT))
    else:
        data = _unlabelled("the new images", list_images(new, channels=channels))
    data = replace(
        data, classes=tuple(classes), masks=None, patients=None, columns={}, values=np.full(len(data), np.nan)
    )
    data = data if labels is None else _labelled(data, labels, index)
    passed = f" Passed over: {'; '.join(data.passed_over)}." * bool(data.passed_over)
    note(f"Found {len(data):,} new images, {(data.labels != UNLABELLED).sum():,} of them labelled.{passed}")
    return data


class Answer(str):
    """A `Question`'s class, with the target that it was made from."""

    value: float

    @classmethod
    def of(cls, question: Question, value: float) -> "Answer":
        answer = cls(question.classes[int(value > question.true_above)])
        answer.value = value
        return answer


def for_question(new: Any, labels: Labels | None, data: Dataset, question: Question) -> tuple[Any, Labels | None]:
    """`new` and `labels` as one output of a multi-label or regression model sees them. A dictionary gives each image
    its labels' names, or its numbers."""
    if isinstance(labels, Mapping):
        present, listed = data.kind == "multi-label", ((key, np.ravel(value)) for key, value in labels.items())
        return new, {
            k: Answer.of(question, float(question.name in v if present else v[question.column])) for k, v in listed
        }
    is_table = isinstance(new, str | os.PathLike) and Path(new).suffix.lower() in TABLE_SUFFIXES
    if is_table:
        new, labels = [Path(new).parent / row.image for row in LabelFile(Path(new)).rows()], labels or new
    if labels is None or not (named := LabelFile(Path(labels)).filled(data.classes)):
        return new, None
    given = as_kind(read_manifest(Path(labels), target=named), data.kind)
    if question.name not in given.classes and len(data.classes) > 1:
        return new, None
    known = replace(question, column=given.classes.index(question.name) if len(given.classes) > 1 else 0).of(given)
    return new, {str(path): Answer.of(question, value) for path, value in zip(known.sources, known.values, strict=True)}


def _is_pair(new: Any) -> bool:
    return isinstance(new, tuple) and len(new) == 2 and np.ndim(new[0]) > 2 and np.ndim(new[1]) == 1


def _unlabelled(origin: str, sources: Sequence[Any]) -> Dataset:
    if not sources:
        raise InputError(f"'{origin}' holds no images. Give --new a folder of images from where the model will run.")
    names = [str(source) if isinstance(source, Path) else f"new[{i}]" for i, source in enumerate(sources)]
    held, count = np.fromiter(sources, dtype=object), len(sources)
    return Dataset(origin, held, np.array(names, dtype=object), np.full(count, UNLABELLED), (), np.full(count, UNSPLIT))


def _folder(folder: Path, index: ClassIndex) -> Dataset:
    """Sub-folders that are named after classes label their images. Others, such as one for each day, only hold them."""
    files = all_files(folder)
    images = [file for file in files if file.suffix.lower() in SUFFIXES]
    data = _unlabelled(str(folder), images)
    filed, by_file = by_folders(folder, images), dict[Path, int]()
    for label, name in enumerate(filed.classes if filed else ()):
        if filed and (found := index.find(name)) is not None:
            by_file |= dict.fromkeys(filed.sources[filed.labels == label], found)
        elif (name.isdecimal() or closest(name, index.classes)) and filed and _names_classes(filed, index):
            _class(index, name, f"'{folder}' has folders that are named after classes, and one for")
    names = np.array([file.relative_to(folder).as_posix() for file in images], dtype=object)
    labels = np.array([by_file.get(file, UNLABELLED) for file in images])
    others = [file for file in files if file.suffix.lower() not in SUFFIXES]
    return replace(data, names=names, labels=labels, passed_over=counted(others, folder))


def _names_classes(folders: Dataset, index: ClassIndex) -> bool:
    return any(index.find(name) is not None for name in folders.classes)


def _labelled(data: Dataset, labels: Labels, index: ClassIndex) -> Dataset:
    if isinstance(labels, Mapping):
        named = ((f"new[{key}]" if isinstance(key, Integral) else str(key), label) for key, label in labels.items())
        home, given = Path(), [(f"labels[{image!r}] is for", image, label) for image, label in named]
    elif isinstance(labels, str | os.PathLike):
        home = Path(labels).parent
        given = [(f"Line {row.line} of '{labels}' has", row.image, row.label) for row in LabelFile(Path(labels)).rows()]
    else:
        raise InputError(f"labels is a {type(labels).__name__}. Give a manifest, or a dictionary from path to class.")
    found, said, values = data.labels.copy(), dict[int, int](), np.full(len(data), np.nan)
    for (where, image, label), row in zip(given, _rows(data, home, [image for _, image, _ in given]), strict=True):
        if row is None:
            raise InputError(f"{where} the image '{image}', which is not among those of '{data.origin}'. Correct it.")
        if label is not None and label != "":
            found[row], values[row] = _class(index, label, where), getattr(label, "value", np.nan)
            if said.setdefault(row, found[row]) != found[row]:
                raise InputError(f"{where} another label for '{image}' than an earlier row. Keep one.")
    return replace(data, labels=found, values=values)


def rows_listed(data: Dataset, manifest: Path) -> dict[str, int]:
    """For each image of a manifest, as it is spelled there, its row among the new images."""
    images = [row.image for row in LabelFile(manifest).rows()]
    return {
        image: row for image, row in zip(images, _rows(data, manifest.parent, images), strict=True) if row is not None
    }


def _rows(data: Dataset, home: Path, images: list[str]) -> list[int | None]:
    """A path may start from `home`, from the working folder or from the folder of new images."""
    by_name = {name: row for row, name in enumerate(data.names)}
    by_place = {_place(source): row for row, source in enumerate(data.sources) if isinstance(source, Path)}
    return [by_place.get(_place(home / each), by_place.get(_place(Path(each)), by_name.get(each))) for each in images]


def _place(path: Path) -> str:
    """Two links to one file are two images."""
    return os.path.join(os.path.realpath(path.parent), path.name)  # noqa: PTH118 (many times as fast)


def _class(index: ClassIndex, label: Any, where: str) -> int:
    if not isinstance(label, str):
        named = index.find(str(label))
        return index.resolve(label) if named is None else named
    padded = [name for name in index.classes if name.isdecimal() and label.isdecimal() and int(name) == int(label)]
    label = padded[0] if len(padded) == 1 else label  # a spreadsheet drops the 0 of 01
    if (found := index.find(label if label in index.classes else WHOLE.sub(r"\1", label))) is None:
        hint = closest(label, index.classes) or f" It has {some(index.classes)}."
        raise InputError(f"{where} the class {label!r}, which the model lacks.{hint} Correct it.")
    return found
