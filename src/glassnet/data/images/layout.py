"""Which of a folder's sub-folders are splits, which are classes, and which only store files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from glassnet.data.dataset import Dataset, join_splits
from glassnet.data.labels import plain
from glassnet.data.splits import UNSPLIT, split_named, splits_among, words

STORES = re.compile(
    r"(jpeg|jpg|png|raw|all|resized|original)? ?"
    r"(images?|imgs?|photos|pictures|pics|videos|clips|files|data|dataset"
    r"|batch|shard|chunk|fold|folder|archive)( part)?"
)
PARTS = re.compile(r"part|set|subset|group|patient|subject|case|site|session|day|run|cam|camera")
COMPANIONS = {"masks", "labels", "annotations", "trimaps", "segmentations"}  # pictures about the pictures
Tree = dict[str, list[tuple[Path, tuple[str, ...]]]]  # by sub-folder: each file, and the folders below that one


def by_folders(folder: Path, files: Iterable[Path]) -> Dataset | None:
    """The files that a class folder labels, with their splits. None if there are none."""
    parts: list[tuple[str, Dataset]] = []
    for split, tree in _splits(_tree((file, file.relative_to(folder).parts[:-1]) for file in files)):
        known = {plain(name) for _, part in parts for name in part.classes}
        classes = _classes(tree, known)
        # A loader that insists on class folders makes people put unlabelled images in one, such as `test/unknown`.
        if classes and not (known and len(classes) == 1 and plain(next(iter(classes))) not in known):
            paths = [file for members in classes.values() for file, _ in members]
            labels = [name for name, members in classes.items() for _ in members]
            names = [path.relative_to(folder).as_posix() for path in paths]
            parts.append((split, Dataset.of_files(folder, paths, names, labels)))
    return join_splits(str(folder), parts) if parts else None


def with_splits_of_folders(data: Dataset, folder: Path) -> Dataset:
    """For a manifest that names no splits, but whose images all lie in folders that do."""
    inside = (isinstance(source, Path) and folder in source.parents[1:] for source in data.sources)
    tops = [
        source.relative_to(folder).parts[0] if below else "" for source, below in zip(data.sources, inside, strict=True)
    ]
    splits = splits_among(sorted(set(tops)))
    if data.split_names() != UNSPLIT or len(set(splits.values())) < 2 or not splits.keys() >= set(tops):
        return data
    return replace(data, splits=np.array([splits[top] for top in tops]))


def only_stores(names: Collection[str]) -> bool:
    """`images`, or `batch0` and `batch1`; perhaps beside `masks`."""
    stores = [name for name in names if not COMPANIONS.intersection(words(name))]
    return bool(stores) and all(STORES.fullmatch(" ".join(words(name))) for name in stores)


def _tree(files: Iterable[tuple[Path, tuple[str, ...]]]) -> Tree:
    """Files that lie in no sub-folder are left out."""
    tree: Tree = defaultdict(list)
    for file, folders in files:
        if folders:
            tree[folders[0]].append((file, folders[1:]))
    return dict(tree)


def _inside(tree: Tree) -> Tree:
    """One level down, through all but the companions."""
    return _tree(file for name, files in tree.items() if not COMPANIONS.intersection(words(name)) for file in files)


def _splits(tree: Tree) -> list[tuple[str, Tree]]:
    """Splits may lie at the top, in each class's folder, or in a lone outer one."""
    below = {name: _tree(files) for name, files in tree.items()}
    inner = splits_among(sorted({name for folders in below.values() for name in folders}))
    by_class = all(folders and folders.keys() <= inner.keys() for folders in below.values())
    if len(tree) > 1 and by_class and len(set(inner.values())) > 1 and not only_stores(tree):
        return [
            (split, {label: folders[name] for label, folders in below.items() if name in folders})
            for name, split in inner.items()
        ]
    named = _split_folders(below)
    rest = {name: files for name, files in tree.items() if name not in named}
    found = [(split, below[name]) for name, split in named.items()]
    if "train" not in named.values() and rest and (len(rest) == 1 or only_stores(rest)):
        deeper = _splits(_inside(rest))
        if deeper[0][0] == "train" or (deeper[0][0] != UNSPLIT and not named):
            return deeper + found
    others = [
        name for name in rest if not only_stores([name]) and not any(below[name].keys() & part for _, part in found)
    ]
    # A lone `train` beside `bus` and `car` is a class, as is `valid` beside `invalid`.
    lone = len(found) == 1 and (len(others) > 1 or (bool(rest) and found[0][0] == "val") or not found[0][1])
    return found if found and not lone else [(UNSPLIT, tree)]


def _split_folders(below: dict[str, Tree]) -> dict[str, str]:
    """`test_tube` and `train_station` are classes if both hold photos, and no folders."""
    named = splits_among([name for name in below if not COMPANIONS.intersection(words(name))])
    plainly = (all(split_named(word) or word == "set" or only_stores([word]) for word in words(name)) for name in named)
    return named if any(below[name] for name in named) or all(plainly) else {}


def _classes(tree: Tree, known: Collection[str]) -> Tree:
    unknown, below = (
        not any(plain(name) in known for name in tree),
        {name: _tree(files) for name, files in tree.items()},
    )
    if unknown and (only_stores(tree) or _are_numbered_parts(tree, below)):
        return _classes(_inside(tree), known)
    if len(tree) == 1 and unknown:
        (name, files), inner = next(iter(tree.items())), _classes(_inside(tree), known)
        wraps = len(inner) > 1 and all(folders for _, folders in files)
        return inner if wraps or (split_named(name) and inner) else tree
    # An archive that was unpacked twice holds all the class folders again.
    return {name: files for name, files in tree.items() if len(tree) < 3 or below[name].keys() != tree.keys() - {name}}


def _are_numbered_parts(tree: Tree, below: dict[str, Tree]) -> bool:
    """`part1` and `part2`, or `patient_07` and so on, with the same folders inside."""
    stems, inside = {" ".join(words(name)) for name in tree}, _inside(tree)
    numbered = len(tree) > 1 and len(stems) == 1 and PARTS.fullmatch(stems.pop())
    return bool(numbered) and 1 < len(inside) < sum(map(len, below.values()))
